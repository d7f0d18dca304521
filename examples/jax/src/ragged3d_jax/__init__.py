"""Some of ragged3d's operators as XLA FFI calls, on the CPU and CUDA. They work under `jit` and `vmap`.

Points are float32 or float64, (N, columns) or with leading batch axes. Pad clouds to one size with NaN, which takes no
part. Indices are int32, and -1 stands for none. Every other argument is static. Nothing here has a gradient, so pass
points that have one through `jax.lax.stop_gradient`.
"""

import ctypes
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, ShapeDtypeStruct
from jax.typing import ArrayLike

__all__ = ["hard_voxelize", "knn", "radius_search"]

Metric = Literal["l1", "l2", "linf"]
_METRICS = ("l1", "l2", "linf")
_INT32_MAX = 2**31 - 1

_library = ctypes.CDLL(str(Path(__file__).with_name("operators.so")))
for _name in __all__:
    for _platform in ("cpu", "CUDA"):
        if _handler := getattr(_library, f"ragged3d_{_platform.lower()}_{_name}", None):
            jax.ffi.register_ffi_target(f"ragged3d_{_name}", jax.ffi.pycapsule(_handler), platform=_platform)  # type: ignore[no-untyped-call, unused-ignore]


class Nearest(NamedTuple):
    indices: Array
    distances: Array  #: Squared for L2, and infinite for a missing neighbour.


class Within(NamedTuple):
    indices: Array
    distances: Array
    row_splits: Array  #: Divides both among the queries.
    needed: Array  #: The capacity that would have held every neighbour. Above the one given, some are left out.


class HardVoxels(NamedTuple):
    features: Array  #: (voxels, max_points, columns), padded with zeros.
    coords: Array  #: In z, y, x order. Those of spare rows are -1.
    counts: Array
    row_splits: Array  #: Divides the voxels among the batch items.


def _cloud(given: ArrayLike, name: str) -> Array:
    points = jnp.asarray(given)
    if points.dtype not in (np.float32, np.float64):
        raise TypeError(f"{name}: its dtype must be float32 or float64, but is {points.dtype}")
    if points.ndim < 2:
        raise ValueError(f"{name}: its shape must be (..., N, columns), but is {points.shape}")
    return points


def _clouds(given_points: ArrayLike, given_queries: ArrayLike) -> tuple[Array, Array]:
    points, queries = _cloud(given_points, "points"), _cloud(given_queries, "queries")
    if queries.dtype != points.dtype:
        raise TypeError(f"queries: its dtype must be the points' {points.dtype}, but is {queries.dtype}")
    if queries.shape[:-2] != points.shape[:-2]:
        raise ValueError(
            f"queries: its batch axes must be the points' {points.shape[:-2]}, but are {queries.shape[:-2]}"
        )
    return points, queries


def _count(given: int, name: str) -> int:
    if not 0 <= given <= _INT32_MAX:
        raise ValueError(f"{name}: it must be from 0 to {_INT32_MAX}, but is {given}")
    return given


def _metric_number(metric: Metric) -> np.int32:
    if metric not in _METRICS:
        raise ValueError(f"metric: it must be one of {', '.join(_METRICS)}, but is {metric!r}")
    return np.int32(_METRICS.index(metric))


def _int32(*shape: int) -> ShapeDtypeStruct:
    return ShapeDtypeStruct(shape, np.int32)  # type: ignore[no-untyped-call, unused-ignore]


def _like(points: Array, *shape: int) -> ShapeDtypeStruct:
    return ShapeDtypeStruct(shape, points.dtype)  # type: ignore[no-untyped-call, unused-ignore]


def _narrowed(pairs: Array) -> Array:
    """JAX has no int64 by default, so those come as their two halves."""
    return jnp.where((pairs[..., 1] != 0) | (pairs[..., 0] < 0), _INT32_MAX, pairs[..., 0])


def knn(
    points: ArrayLike, queries: ArrayLike, k: int, *, metric: Metric = "l2", max_radius: float | None = None
) -> Nearest:
    """Find the k points nearest to each query, as (..., Q, k), ascending by distance and then by row of its cloud."""
    points, queries = _clouds(points, queries)
    shape = (*queries.shape[:-1], _count(k, "k"))
    call = jax.ffi.ffi_call("ragged3d_knn", (_int32(*shape), _like(points, *shape)), vmap_method="broadcast_all")
    radii = np.array([] if max_radius is None else [max_radius], np.float64)
    return Nearest(*call(points, queries, metric=_metric_number(metric), max_radius=radii))


def radius_search(
    points: ArrayLike, queries: ArrayLike, radius: float, capacity: int, *, metric: Metric = "l2", sort: bool = False
) -> Within:
    """List every point within the radius, inclusive and not squared, in arrays of `capacity` that end in -1.

    The lists of a batch are packed, and their indices count from the first row of its first cloud.
    """
    points, queries = _clouds(points, queries)
    shapes = (
        _int32(_count(capacity, "capacity")),
        _like(points, capacity),
        _int32(math.prod(queries.shape[:-1]) + 1, 2),
        _int32(2),
    )
    call = jax.ffi.ffi_call("ragged3d_radius_search", shapes, vmap_method="sequential")
    indices, distances, row_splits, needed = call(
        points, queries, radius=np.float64(radius), metric=_metric_number(metric), sort=bool(sort)
    )
    return Within(indices, distances, _narrowed(row_splits), _narrowed(needed))


def hard_voxelize(
    points: ArrayLike, voxel_size: Sequence[float], point_range: Sequence[float], max_points: int, max_voxels: int
) -> HardVoxels:
    """Copy each voxel's points, whose first columns are x, y and z, as mmcv does. The range has minima, then maxima.

    There are `max_voxels` rows for each cloud. The voxels of a batch are packed at their start.
    """
    points = _cloud(points, "points")
    if points.shape[-1] < 3:
        raise ValueError(f"points: it must have at least 3 columns, but its shape is {points.shape}")
    size, bounds = np.asarray(voxel_size, np.float64), np.asarray(point_range, np.float64)
    for name, numbers, count in (("voxel_size", size, 3), ("point_range", bounds, 6)):
        if numbers.shape != (count,):
            raise ValueError(f"{name}: it must have {count} numbers")
    items = math.prod(points.shape[:-2])
    rows = items * _count(max_voxels, "max_voxels")
    shapes = (
        _like(points, rows, _count(max_points, "max_points"), points.shape[-1]),
        _int32(rows, 3),
        _int32(rows),
        _int32(items + 1, 2),
    )
    call = jax.ffi.ffi_call("ragged3d_hard_voxelize", shapes, vmap_method="sequential")
    features, coords, counts, row_splits = call(points, size=size, range=bounds, max_voxels=np.int64(max_voxels))
    return HardVoxels(features, coords, counts, _narrowed(row_splits))
