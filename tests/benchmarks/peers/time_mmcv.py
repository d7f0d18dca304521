"""Time mmcv's hard voxelization on the CPU, item after item, since it has no batches.

Parameters: max_points, max_voxels, the size and the range. The answer is the voxels, and the points that they keep.
"""

import torch
from mmcv._ext import hard_voxelize_forward
from python_peer import Job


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
    job = Job()
    torch.set_num_threads(job.threads)
    max_points, max_voxels = map(int, job.parameters[:2])
    size, extent = torch.tensor(job.parameters[2:5]), torch.tensor(job.parameters[5:])
    items = [Item(torch.from_numpy(points), max_points, max_voxels) for points in job.items]

    def voxelize() -> None:
        for item in items:
            item.voxelize(size, extent)

    median = job.median_ms(voxelize)
    job.report(median, (sum(int(item.found) for item in items), sum(int(item.counts.sum()) for item in items)))


if __name__ == "__main__":
    main()
