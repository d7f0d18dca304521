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


def main() -> None:
    folder = Path(sys.argv[1])
    threads, repeats, max_points, max_voxels = map(int, sys.argv[2:6])
    size, extent = torch.tensor([float(word) for word in sys.argv[6:]]).split([3, 6])
    torch.set_num_threads(threads)
    points = torch.from_numpy(np.load(folder / "points.npy"))
    items = [points[begin:end] for begin, end in pairwise(np.load(folder / "splits.npy"))]

    # mmcv's Python layer allocates these in every call. Here they keep their memory, and only what it filled is zeroed.
    voxels = torch.zeros(max_voxels, max_points, points.shape[1])
    coords = torch.zeros(max_voxels, 3, dtype=torch.int32)
    counts = torch.zeros(max_voxels, dtype=torch.int32)
    found = torch.zeros((), dtype=torch.int64)

    def voxelize(item: torch.Tensor) -> int:
        voxels[: int(found)].zero_()
        counts.zero_()
        hard_voxelize_forward(item, size, extent, voxels, coords, counts, found, max_points, max_voxels, 3, True)
        return int(found)

    def timed() -> float:
        start = time.perf_counter()
        for item in items:
            voxelize(item)
        return 1e3 * (time.perf_counter() - start)

    total_voxels, total_points = np.sum([(voxelize(item), int(counts.sum())) for item in items], axis=0)
    median = statistics.median(timed() for _ in range(repeats))
    (folder / "result.txt").write_text(f"{median} {total_voxels} {total_points}\n")


if __name__ == "__main__":
    main()
