"""Train a network to tell road, houses, cars and trees apart in sweeps of the generated street.

python segment.py unet --device cuda
torchrun --standalone --nproc-per-node 2 segment.py unet
"""

import argparse
import os
from pathlib import Path

import ragged3d_torch as r3
import torch
from networks import PointNet2, SparseUNet
from torch import Tensor, distributed, nn

CLASSES = 4
BATCH = 2
TRAINING_POSITIONS = (0.0, 45.0, 90.0, 135.0)
TEST_POSITIONS = (400.0, 500.0)
NETWORKS = {"pointnet": PointNet2, "unet": SparseUNet}


def sweeps_at(positions: tuple[float, ...], device: torch.device) -> tuple[Tensor, Tensor]:
    """4,096 points of each sweep, spread evenly, and their labels."""
    sweeps = [r3.street_sweep(position) for position in positions]
    splits = torch.tensor([0] + [len(labels) for _, labels in sweeps], device=device).cumsum(0)
    points, labels = (torch.cat(parts).to(device) for parts in zip(*sweeps, strict=True))
    kept = r3.farthest_point_sample(points, 4096, splits=splits)
    return points[kept], labels[kept]


def train(network: nn.Module, steps: int, device: torch.device, rank: int, ranks: int, autocast: bool) -> None:
    """Each rank takes its share of every batch."""
    points, labels = sweeps_at(TRAINING_POSITIONS, device)
    optimizer = torch.optim.Adam(network.parameters(), lr=0.01)
    for step in range(steps):
        items = torch.arange(step * BATCH + rank, (step + 1) * BATCH, ranks) % len(points)
        with torch.autocast(device.type, torch.bfloat16, enabled=autocast):
            loss = nn.functional.cross_entropy(network(points[items]).flatten(0, 1), labels[items].flatten())
        optimizer.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call, unused-ignore]
        optimizer.step()


@torch.no_grad()
def mean_iou(network: nn.Module, device: torch.device) -> float:
    points, labels = sweeps_at(TEST_POSITIONS, device)
    guessed, true = (nn.functional.one_hot(of, CLASSES).bool() for of in (network(points).argmax(-1), labels))
    return float(((guessed & true).sum((0, 1)) / (guessed | true).sum((0, 1))).mean())


def join_ranks(device: torch.device) -> torch.device:
    """Return this rank's device. NCCL needs a GPU for each, and Gloo lets them share."""
    has_own_gpu = device.type == "cuda" and torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    if has_own_gpu:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if has_own_gpu else "gloo")
    return device


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("--device", type=torch.device, default="cpu")
    parser.add_argument("--steps", type=int, default=60)
    parser.add_argument("--autocast", action="store_true", help="train in bfloat16")
    parser.add_argument("--save", type=Path, help="where to write the weights")
    options = parser.parse_args(arguments)
    rank, ranks = int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    if BATCH % ranks != 0:
        parser.error(f"the number of ranks must divide the batch of {BATCH}")

    device = join_ranks(options.device) if ranks > 1 else options.device
    torch.manual_seed(0)
    network = NETWORKS[options.network](CLASSES).to(device)
    trained = nn.parallel.DistributedDataParallel(network) if ranks > 1 else network
    train(trained, options.steps, device, rank, ranks, options.autocast)
    if rank == 0:
        print(f"mean IoU on new sweeps: {mean_iou(network, device):.3f}")
        if options.save:
            torch.save(network.state_dict(), options.save)
    if ranks > 1:
        distributed.destroy_process_group()


if __name__ == "__main__":
    main()
