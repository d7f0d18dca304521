"""Time mmcv's hard voxelization on the CPU, for ragged3d-benchmark.

Usage: time_mmcv.py FOLDER THREADS REPEATS MAX_POINTS MAX_VOXELS SIZE(3) RANGE(6)
Reads points.npy and splits.npy. Writes result.txt: the median ms, the voxels, and the points that they keep.
"""

import statistics
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from mmcv._ext import hard_voxelize_forward


class Item:
    """One cloud and its outputs. mmcv's Python layer allocates those in every call; here they keep their memory."""

    def __init__(self, points: torch.Tensor, max_points: int, max_voxels: int) -> None:
        self.points = points
        self.voxels = torch.zeros(max_voxels, max_points, points.shape[1])
        self.coords = torch.zeros(max_voxels, 3, dtype=torch.int32)
        self.counts = torch.zeros(max_voxels, dtype=torch.int32)
        self.found = torch.zeros((), dtype=torch.int64)

    def voxelize(self, size: torch.Tensor, extent: torch.Tensor) -> None:
        """mmcv needs zeroed outputs. Only the voxels that it filled are zeroed again."""
        self.voxels[: int(self.found)].zero_()
        self.counts.zero_()
        max_voxels, max_points, _ = self.voxels.shape
        outputs = self.voxels, self.coords, self.counts, self.found
        hard_voxelize_forward(self.points, size, extent, *outputs, max_points, max_voxels, 3, True)


def main() -> None:
    folder = Path(sys.argv[1])
    threads, repeats, max_points, max_voxels = map(int, sys.argv[2:6])
    size, extent = torch.tensor([float(word) for word in sys.argv[6:]]).split([3, 6])
    torch.set_num_threads(threads)
    points = torch.from_numpy(np.load(folder / "points.npy"))
    splits = np.load(folder / "splits.npy")
    items = [Item(points[begin:end], max_points, max_voxels) for begin, end in pairwise(splits)]

    def timed() -> float:
        start = time.perf_counter()
        for item in items:
            item.voxelize(size, extent)
        return 1e3 * (time.perf_counter() - start)

    timed()
    median = statistics.median(timed() for _ in range(repeats))
    voxels = sum(int(item.found) for item in items)
    kept = sum(int(item.counts.sum()) for item in items)
    (folder / "result.txt").write_text(f"{median} {voxels} {kept}\n")


if __name__ == "__main__":
    main()
