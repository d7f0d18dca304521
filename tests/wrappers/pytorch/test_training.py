"""The example's networks learn, repeat bit for bit, and train on several ranks."""

import subprocess
import sys

import pytest
import segment
import torch
from cases import assert_same_bits


def trained(capsys, path, *arguments):
    segment.main([*arguments, "--save", str(path)])
    return float(capsys.readouterr().out.split()[-1]), torch.load(path)


@pytest.mark.parametrize("network", segment.NETWORKS)
def test_a_network_learns_and_ends_with_the_same_weights(device, network, capsys, tmp_path):
    (score, weights), (_, again) = (trained(capsys, tmp_path / name, network, "--device", device) for name in "ab")
    assert score > 0.7
    assert_same_bits(weights, again)


@pytest.mark.parametrize("network", segment.NETWORKS)
def test_a_network_learns_under_autocast(gpu, network, capsys, tmp_path):
    assert trained(capsys, tmp_path / "weights", network, "--device", gpu, "--autocast")[0] > 0.7


def test_two_ranks_match_one_process(device, capsys, tmp_path):
    arguments = ["unet", "--device", device, "--steps", "5"]
    torchrun = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr",
        "127.0.0.1",
        "--nproc-per-node",
        "2",
    ]
    subprocess.run([*torchrun, segment.__file__, *arguments, "--save", tmp_path / "two"], check=True)
    one, two = trained(capsys, tmp_path / "one", *arguments)[1], torch.load(tmp_path / "two")
    start = trained(capsys, tmp_path / "start", *arguments, "--steps", "0")[1]
    one, two, start = (torch.cat([weight.flatten() for weight in of.values()]) for of in (one, two, start))
    assert (two - one).norm() < 1e-3 * (one - start).norm()
