"""Voxelization.

`voxel_size` has a number for each axis, in x, y, z order, and so many of the points' first columns are their position.
One number stands for three, or for all the columns if there are fewer. `point_range` has minima, then maxima.
Voxels come in the order of their first points, with int32 coordinates in `order`. Those of a batch are packed, and
`row_splits` divides them. The caps are for each item.

With a `capacity`, results have that many voxels and CUDA does not synchronise. The spare ones have coordinates of -1,
and otherwise zeros.
"""

from collections.abc import Sequence
from numbers import Real
from typing import Literal, NamedTuple

from torch import Tensor

from ._library import as_points, needs_grad, operator, tuple_operator
from .pooling import Reduction, segment_reduce
from .sampling import row_numbers, rows_by_number

Order = Literal["zyx", "xyz"]
Size = float | Sequence[float] | Tensor
Range = Sequence[float] | Tensor

_dynamic_voxelize = operator("dynamic_voxelize")
_voxelize = tuple_operator("voxelize")
_hard_voxelize = tuple_operator("hard_voxelize")
_grid_subsample = tuple_operator("grid_subsample")


class VoxelLists(NamedTuple):
    coords: Tensor
    row_splits: Tensor
    point_splits: Tensor  #: Divides point_rows among the voxels.
    point_rows: Tensor
    point_voxels: Tensor  #: Each point's voxel, also if that was full, or -1.


class HardVoxels(NamedTuple):
    features: Tensor  #: (V, max_points, C), padded with zeros.
    coords: Tensor
    counts: Tensor
    row_splits: Tensor


class Subsampled(NamedTuple):
    points: Tensor  #: The mean of each voxel's.
    features: Tensor
    coords: Tensor
    row_splits: Tensor
    point_voxels: Tensor


class VoxelMeans(NamedTuple):
    features: Tensor
    coords: Tensor
    counts: Tensor
    row_splits: Tensor
    point_voxels: Tensor


def _grid(points: Tensor, voxel_size: Size, point_range: Range | None) -> tuple[Sequence[float], Range | None]:
    if isinstance(voxel_size, Tensor):
        voxel_size = voxel_size.tolist()
    if not isinstance(voxel_size, tuple) and isinstance(voxel_size, (int, float, Real)):
        voxel_size = (voxel_size,) * min(points.shape[-1], 3)
    return voxel_size, point_range.tolist() if isinstance(point_range, Tensor) else point_range


def _reduced(values: Tensor, lists: VoxelLists, reduction: Reduction) -> Tensor:
    """The fused operators have no gradient, and this gives their results with one."""
    if values.shape[:-1].numel() != lists.point_voxels.numel():
        raise ValueError("features: it must have one row a point")
    return segment_reduce(values, lists.point_splits, reduction, rows=lists.point_rows, unique_rows=True)


def dynamic_voxelize(points: Tensor, voxel_size: Size, point_range: Range, *, order: Order = "zyx") -> Tensor:
    """Return each point's coordinates, or -1 on every axis for one outside."""
    return _dynamic_voxelize(points, *_grid(points, voxel_size, point_range), order)


def voxelize(
    points: Tensor,
    voxel_size: Size,
    point_range: Range | None = None,
    max_points: int | None = None,
    max_voxels: int | None = None,
    *,
    splits: Tensor | None = None,
    order: Order = "zyx",
    capacity: int | None = None,
) -> VoxelLists:
    """List the rows of each voxel's points. Without a range the origin is 0, and coordinates may be negative."""
    return VoxelLists(
        *_voxelize(points, splits, *_grid(points, voxel_size, point_range), order, max_points, max_voxels, capacity)
    )


def hard_voxelize(
    points: Tensor,
    voxel_size: Size,
    point_range: Range | None = None,
    max_points: int | None = None,
    max_voxels: int | None = None,
    *,
    features: Tensor | None = None,
    splits: Tensor | None = None,
    order: Order = "zyx",
    capacity: int | None = None,
) -> HardVoxels:
    """Copy each voxel's points with all their columns, or their `features`. A capacity needs both caps."""
    grid = (points, splits, *_grid(points, voxel_size, point_range), order, max_points, max_voxels, capacity)
    features = points if features is None else features
    if not needs_grad(features):
        return HardVoxels(*_hard_voxelize(*grid, features))
    numbers, coords, counts, row_splits = _hard_voxelize(*grid, row_numbers(features))
    return HardVoxels(rows_by_number(features, numbers), coords, counts, row_splits)


def grid_subsample(
    points: Tensor,
    voxel_size: Size,
    point_range: Range | None = None,
    max_points: int | None = None,
    max_voxels: int | None = None,
    *,
    features: Tensor | None = None,
    reduction: Reduction = "mean",
    splits: Tensor | None = None,
    order: Order = "zyx",
    capacity: int | None = None,
) -> Subsampled:
    """Replace each voxel's points by their mean, and reduce their features. Without any, those have no channels."""
    sizes, bounds = _grid(points, voxel_size, point_range)
    grid = (points, splits, sizes, bounds, order, max_points, max_voxels, capacity)
    features = points[..., :0] if features is None else features
    if not needs_grad(points) and not needs_grad(features):
        return Subsampled(*_grid_subsample(*grid, features, reduction, True))
    lists = VoxelLists(*_voxelize(*grid))
    centroids = _reduced(as_points(points[..., : len(sizes)]), lists, "mean")
    return Subsampled(
        centroids, _reduced(features, lists, reduction), lists.coords, lists.row_splits, lists.point_voxels
    )


def voxelize_mean(
    points: Tensor,
    voxel_size: Size,
    point_range: Range | None = None,
    max_points: int | None = None,
    max_voxels: int | None = None,
    *,
    features: Tensor | None = None,
    splits: Tensor | None = None,
    order: Order = "zyx",
    capacity: int | None = None,
) -> VoxelMeans:
    """The mean of what hard_voxelize() would copy, with no padded array in between."""
    grid = (points, splits, *_grid(points, voxel_size, point_range), order, max_points, max_voxels, capacity)
    features = points if features is None else features
    if not needs_grad(features):
        counts, means, coords, row_splits, point_voxels = _grid_subsample(*grid, features, "mean", False)
        return VoxelMeans(means, coords, counts, row_splits, point_voxels)
    lists = VoxelLists(*_voxelize(*grid))
    return VoxelMeans(
        _reduced(features, lists, "mean"), lists.coords, lists.point_splits.diff(), lists.row_splits, lists.point_voxels
    )
