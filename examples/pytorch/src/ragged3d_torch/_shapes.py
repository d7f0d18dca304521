"""The shapes of the operators' results, for fake tensors. Arguments are those of schemas.cpp."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from . import _library  # noqa: F401

Tensors = tuple[Tensor, ...]
Shapes = Callable[..., Tensor | Tensors | None]


def shapes_of(*names: str) -> Callable[[Shapes], None]:
    def register(function: Shapes) -> None:
        for name in names:
            torch.library.register_fake(f"ragged3d::{name}", function)

    return register


def size_or_unknown(capacity: int | None = None) -> int:
    return torch.library.get_ctx().new_dynamic_size() if capacity is None else capacity  # type: ignore[return-value, unused-ignore]


def indices(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.int64)


def rows_of(tensor: Tensor) -> int:
    return math.prod(tensor.shape[:-1])


def items_of(points: Tensor, splits: Tensor | None) -> int:
    if splits is not None:
        return splits.shape[0] - 1
    return points.shape[0] if points.dim() == 3 else 1


@shapes_of("report_bad_data")
def _(on_device: Tensor) -> None:
    return None


@shapes_of("build_index", "submanifold_map", "kernel_map")
def _(first: Tensor, *others: object) -> Tensor:
    return first.new_empty(size_or_unknown(), dtype=torch.uint8)


@shapes_of("knn")
def _(
    points: Tensor,
    _splits: object,
    _index: object,
    queries: Tensor | None,
    _query_splits: object,
    k: int,
    *options: object,
) -> Tensors:
    shape = (*(points if queries is None else queries).shape[:-1], k)
    return indices(points, *shape), points.new_empty(shape)


@shapes_of("radius_search")
def _(points: Tensor, _splits: object, _index: object, queries: Tensor | None, *options: int | None) -> Tensors:
    edges = size_or_unknown(options[-1])
    return (
        indices(points, edges),
        points.new_empty(edges),
        indices(points, rows_of(points if queries is None else queries) + 1),
    )


@shapes_of("ball_query")
def _(
    points: Tensor,
    _splits: object,
    _index: object,
    queries: Tensor | None,
    _query_splits: object,
    _radius: float,
    samples: int,
    *options: object,
) -> Tensors:
    shape = (points if queries is None else queries).shape[:-1]
    return indices(points, *shape, samples), indices(points, *shape)


@shapes_of("invert_neighbors")
def _(listed: Tensor, _splits: Tensor, points: int, attributes: Tensor | None) -> Tensors:
    carried = (
        listed.new_empty((listed.shape[0], 0), dtype=torch.float32)
        if attributes is None
        else attributes.new_empty(attributes.shape)
    )
    return indices(listed, *listed.shape), indices(listed, points + 1), carried


@shapes_of("dynamic_voxelize")
def _(points: Tensor, size: Sequence[float], *options: object) -> Tensor:
    return points.new_empty((*points.shape[:-1], len(size)), dtype=torch.int32)


def voxels_of(points: Tensor, splits: Tensor | None, dims: int, capacity: int | None) -> Tensors:
    """Their coordinates and row splits."""
    coords = points.new_empty((size_or_unknown(capacity), dims), dtype=torch.int32)
    return coords, indices(points, items_of(points, splits) + 1)


@shapes_of("voxelize")
def _(points: Tensor, splits: Tensor | None, size: Sequence[float], *options: int | None) -> Tensors:
    capacity = options[-1]
    coords, row_splits = voxels_of(points, splits, len(size), capacity)
    point_rows = indices(points, size_or_unknown() if capacity is None else rows_of(points))
    return coords, row_splits, indices(points, coords.shape[0] + 1), point_rows, indices(points, *points.shape[:-1])


@shapes_of("hard_voxelize")
def _(
    points: Tensor,
    splits: Tensor | None,
    size: Sequence[float],
    _range: object,
    _order: str,
    max_points: int | None,
    _max_voxels: object,
    capacity: int | None,
    features: Tensor,
) -> Tensors:
    coords, row_splits = voxels_of(points, splits, len(size), capacity)
    padded = features.new_empty((coords.shape[0], size_or_unknown(max_points), features.shape[-1]))
    return padded, coords, indices(points, coords.shape[0]), row_splits


@shapes_of("grid_subsample")
def _(
    points: Tensor,
    splits: Tensor | None,
    size: Sequence[float],
    _range: object,
    _order: str,
    _max_points: object,
    _max_voxels: object,
    capacity: int | None,
    features: Tensor,
    _reduction: str,
    has_centroids: bool,
) -> Tensors:
    coords, row_splits = voxels_of(points, splits, len(size), capacity)
    first = points.new_empty(coords.shape) if has_centroids else indices(points, coords.shape[0])
    reduced = features.new_empty((coords.shape[0], features.shape[-1]))
    return first, reduced, coords, row_splits, indices(points, *points.shape[:-1])


def reduced_to(lists: int, values: Tensor, reduction: str) -> Tensors:
    winners = values.new_empty((lists if reduction == "max" else 0, values.shape[-1]), dtype=torch.int32)
    return values.new_empty((lists, values.shape[-1])), winners


@shapes_of("segment_reduce")
def _(values: Tensor, row_splits: Tensor, _rows: object, reduction: str) -> Tensors:
    return reduced_to(row_splits.shape[0] - 1, values, reduction)


@shapes_of("voxel_pool")
def _(features: Tensor, _point_voxels: Tensor, voxels: int, reduction: str) -> Tensors:
    return reduced_to(voxels, features, reduction)


@shapes_of("segment_reduce_backward", "voxel_pool_backward", "sparse_conv_filters_backward")
def _(grad: Tensor, _saved: Tensor, shape: Sequence[int], *others: object) -> Tensor:
    return grad.new_empty(shape)


@shapes_of("ragged_to_dense")
def _(values: Tensor, row_splits: Tensor, _rows: object, length: int, _fill: float) -> Tensor:
    return values.new_empty((row_splits.shape[0] - 1, length, values.shape[-1]))


@shapes_of("farthest_point_sample")
def _(points: Tensor, splits: Tensor | None, samples: int, sample_splits: Tensor | None, _starts: object) -> Tensor:
    if sample_splits is not None or (splits is None and points.dim() == 2):
        return indices(points, samples)
    return indices(points, items_of(points, splits), samples)


@shapes_of("inverse_distance_weights")
def _(_indices: Tensor, distances: Tensor, _squared: bool) -> Tensor:
    return distances.new_empty(distances.shape)


def with_channels_of(features: Tensor, shape: Sequence[int], channels_first: bool) -> Tensor:
    return features.new_empty(
        (shape[0], features.shape[1], *shape[1:]) if channels_first else (*shape, features.shape[-1])
    )


@shapes_of("group")
def _(features: Tensor, neighbors: Tensor, channels_first: bool) -> Tensor:
    return with_channels_of(features, neighbors.shape, channels_first)


@shapes_of("three_interpolate")
def _(features: Tensor, _weights: Tensor, neighbors: Tensor, channels_first: bool) -> Tensor:
    return with_channels_of(features, neighbors.shape[:-1], channels_first)


@shapes_of("group_backward", "three_interpolate_backward")
def _(grad: Tensor, shape: Sequence[int], *others: object) -> Tensor:
    return grad.new_empty(shape)


@shapes_of("three_interpolate_weights_backward")
def _(grad: Tensor, _features: Tensor, neighbors: Tensor, _channels_first: bool) -> Tensor:
    return grad.new_empty(neighbors.shape, dtype=torch.promote_types(grad.dtype, torch.float32))


@shapes_of("conv_sites")
def _(coords: Tensor, splits: Tensor | None, *options: int | None) -> Tensors:
    return voxels_of(coords, splits, coords.shape[1], options[-1])


def ends_of(links: Sequence[object], numbers: Sequence[int], transposed: bool) -> tuple[int, int]:
    """The rows of a layer's features, and of its result. A map has three tensors, and serves in both directions."""
    return (numbers[1], numbers[0]) if transposed and len(links) == 3 else (numbers[0], numbers[1])


@shapes_of("sparse_conv")
def _(
    features: Tensor,
    filters: Tensor,
    _bias: object,
    _residual: object,
    _relu: bool,
    links: Sequence[object],
    numbers: Sequence[int],
    transposed: bool,
) -> Tensor:
    return features.new_empty((ends_of(links, numbers, transposed)[1], filters.shape[-1]))


@shapes_of("sparse_conv_backward")
def _(grad: Tensor, filters: Tensor, links: Sequence[object], numbers: Sequence[int], transposed: bool) -> Tensor:
    return grad.new_empty((ends_of(links, numbers, transposed)[0], filters.shape[-2]))
