"""What is no operator."""

import torch
from torch import Tensor

from ._library import operator

_report_bad_data = operator("report_bad_data")


def check(device: torch.device | str | int = "cuda") -> None:
    """Wait for a GPU, and raise ValueError if a call there has had bad data or too small a capacity.

    The first call after that kernel has run raises the same, without waiting. On the CPU the call itself does.
    """
    on_device = torch.empty(0, device=device)
    if on_device.is_cuda:
        torch.cuda.synchronize(on_device.device)
        _report_bad_data(on_device)


def splits_of(batch: Tensor, items: int) -> Tensor:
    """Turn each row's item number, as torch_cluster and spconv have them, into row splits. It synchronises."""
    if batch.dim() != 1 or bool(((batch < 0) | (batch >= items)).any() | (batch.diff() < 0).any()):
        raise ValueError(f"batch: it must be a vector of numbers from 0 to {items - 1} that never fall")
    return torch.searchsorted(batch.contiguous(), torch.arange(items + 1, dtype=batch.dtype, device=batch.device))


def batch_of(splits: Tensor, rows: int) -> Tensor:
    """The item number of each of so many rows. Those past the last split get the number of items."""
    return torch.searchsorted(splits.contiguous(), torch.arange(rows, device=splits.device), right=True) - 1


def street_sweep(position: float = 0.0) -> tuple[Tensor, Tensor]:
    """Ray-cast a LiDAR sweep of about 125,000 points, so many metres along a generated street.

    Return the points, and for each whether it is on the road, a house, a car or a tree, as 0 to 3.
    """
    points, labels = torch.ops.ragged3d_scene.street_sweep(position)
    return points, labels
