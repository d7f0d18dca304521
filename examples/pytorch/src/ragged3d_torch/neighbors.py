"""Neighbour search. Points have 1 to 3 columns; `xyzi[..., :3]` is read in place. A radius is never squared."""

from typing import Literal, NamedTuple

from torch import Tensor
from torch.compiler import is_compiling

from ._library import as_points, needs_grad, operator, tuple_operator
from .sampling import group, row_numbers, rows_by_number
from .utilities import batch_of

Metric = Literal["l1", "l2", "linf"]

_build_index = operator("build_index")
_knn = tuple_operator("knn")
_radius_search = tuple_operator("radius_search")
_ball_query = tuple_operator("ball_query")
_invert = tuple_operator("invert_neighbors")


def _version_of(tensor: Tensor) -> int | None:
    return None if is_compiling() or tensor.is_inference() else tensor._version


class SpatialIndex:
    """Takes the place of the points and their splits in any search, which then need not build one.

    It finds the points as they were when it was made. Once they have changed, a search that needs a gradient raises.
    """

    def __init__(self, points: Tensor, splits: Tensor | None = None) -> None:
        self.points = points
        self.splits = splits
        self._block = _build_index(points, splits)
        self._version = _version_of(points)


class Nearest(NamedTuple):
    indices: Tensor
    distances: Tensor  #: Squared for L2, and infinite for a missing neighbour.


class Within(NamedTuple):
    indices: Tensor
    distances: Tensor  #: Squared for L2.
    row_splits: Tensor  #: Divides both among the queries.


class Balls(NamedTuple):
    indices: Tensor
    counts: Tensor


class Inverted(NamedTuple):
    indices: Tensor
    row_splits: Tensor
    attributes: Tensor


_Clouds = tuple[Tensor, Tensor | None, Tensor | None, Tensor | None, Tensor | None]


def _clouds(
    points: Tensor | SpatialIndex, queries: Tensor, points_splits: Tensor | None, queries_splits: Tensor | None
) -> _Clouds:
    """The operators' first arguments. Queries that are the points are left out, which spares sorting them."""
    block = None
    if isinstance(points, SpatialIndex):
        if points_splits is not None and points_splits is not points.splits:
            raise ValueError("points_splits: an index has its own")
        block, points_splits, points = points._block, points.splits, points.points
    if queries is points and (queries_splits is None or queries_splits is points_splits):
        return points, points_splits, block, None, None
    return points, points_splits, block, queries, queries_splits


def _searched(points: Tensor | SpatialIndex) -> Tensor:
    """The points that a search's gradient is taken at."""
    if not isinstance(points, SpatialIndex):
        return as_points(points)
    if points._version is not None and _version_of(points.points) not in (None, points._version):
        raise ValueError("points: they have changed since their index was built, so a gradient would be wrong")
    return as_points(points.points)


def _with_gradient(distances: Tensor, indices: Tensor, offsets: Tensor, metric: Metric) -> Tensor:
    """The same distances, with the gradient of the offsets' lengths."""
    offsets = offsets.masked_fill(((indices < 0) | distances.isinf())[..., None], 0)
    if metric == "l2":
        lengths = offsets.square().sum(-1)
    else:
        lengths = offsets.abs().sum(-1) if metric == "l1" else offsets.abs().amax(-1)
    return distances + (lengths - lengths.detach())


def knn(
    points: Tensor | SpatialIndex,
    queries: Tensor,
    k: int,
    *,
    points_splits: Tensor | None = None,
    queries_splits: Tensor | None = None,
    metric: Metric = "l2",
    max_radius: float | None = None,
    exclude_self: bool = False,
) -> Nearest:
    """Find the k points nearest to each query in its batch item, ascending by distance and then by row.

    Queries that are the very tensor of the points have their splits, and only those can `exclude_self`.
    """
    clouds = _clouds(points, queries, points_splits, queries_splits)
    indices, distances = _knn(*clouds, k, metric, max_radius, exclude_self)
    if needs_grad(clouds[0]) or needs_grad(queries):
        offsets = group(_searched(points), indices, channels_last=True) - queries[..., None, :]
        distances = _with_gradient(distances, indices, offsets, metric)
    return Nearest(indices, distances)


def three_nn(
    known: Tensor | SpatialIndex,
    unknown: Tensor,
    *,
    known_splits: Tensor | None = None,
    unknown_splits: Tensor | None = None,
) -> Nearest:
    """knn() with k = 3 and no gradient, as PointNet++ interpolates."""
    return Nearest(*_knn(*_clouds(known, unknown, known_splits, unknown_splits), 3, "l2", None, False))


def radius_search(
    points: Tensor | SpatialIndex,
    queries: Tensor,
    radius: float | Tensor,
    *,
    points_splits: Tensor | None = None,
    queries_splits: Tensor | None = None,
    metric: Metric = "l2",
    sort: bool = False,
    ignore_query_point: bool = False,
    exclude_self: bool = False,
    capacity: int | None = None,
) -> Within:
    """List every point within the radius, inclusive, which is one number or one for each query.

    The lists are flat, so indices count from the first of all the rows, in a (B, N, 3) batch too. With a `capacity`
    they have that size and end in -1, and CUDA does not synchronise.
    """
    clouds = _clouds(points, queries, points_splits, queries_splits)
    radii = (0.0, radius) if isinstance(radius, Tensor) and radius.dim() > 0 else (radius, None)
    indices, distances, row_splits = _radius_search(
        *clouds, *radii, metric, sort, ignore_query_point, exclude_self, capacity
    )
    if needs_grad(clouds[0]) or needs_grad(queries):
        owners = batch_of(row_splits, indices.shape[0])
        offsets = group(_searched(points).flatten(0, -2), indices) - group(
            queries.flatten(0, -2), owners.masked_fill(indices < 0, -1)
        )
        distances = _with_gradient(distances, indices, offsets, metric)
    return Within(indices, distances, row_splits)


def ball_query(
    points: Tensor | SpatialIndex,
    queries: Tensor,
    radius: float,
    max_samples: int,
    *,
    points_splits: Tensor | None = None,
    queries_splits: Tensor | None = None,
    min_radius: float = 0.0,
    pad_with_first: bool = False,
) -> Balls:
    """Find the lowest `max_samples` rows that are nearer than the radius. The rest are -1, or as in mmcv the first."""
    clouds = _clouds(points, queries, points_splits, queries_splits)
    return Balls(*_ball_query(*clouds, radius, max_samples, min_radius, pad_with_first))


def invert_neighbors(indices: Tensor, row_splits: Tensor, points: int, *, attributes: Tensor | None = None) -> Inverted:
    """For each of so many points, list the lists that name it. `attributes` go with their entries."""
    if attributes is not None and attributes.dim() == 1:
        lists, splits, carried = invert_neighbors(indices, row_splits, points, attributes=attributes[:, None])
        return Inverted(lists, splits, carried[:, 0])
    if attributes is None or not needs_grad(attributes):
        return Inverted(*_invert(indices, row_splits, points, attributes))
    lists, splits, numbers = _invert(indices, row_splits, points, row_numbers(attributes))
    return Inverted(lists, splits, rows_by_number(attributes, numbers).to(attributes.dtype))
