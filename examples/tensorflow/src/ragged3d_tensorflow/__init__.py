"""Some of ragged3d's operators as TensorFlow ops, with CPU and GPU kernels.

Points and features are float32 or float64. Indices are int64, and -1 stands for none.
"""

from pathlib import Path
from typing import Literal, NamedTuple

import tensorflow as tf

__all__ = ["radius_search", "three_interpolate", "three_nn"]

_folder = Path(__file__).parent
_built_for = (_folder / "built_for.txt").read_text().strip()
if _built_for != tf.__version__:
    raise ImportError(
        f"ragged3d_tensorflow was built for TensorFlow {_built_for}, not {tf.__version__}. Install it again."
    )
_ops = tf.load_op_library(str(_folder / "operators.so"))


class Nearest(NamedTuple):
    indices: tf.Tensor
    distances: tf.Tensor


def three_nn(known: tf.Tensor, unknown: tf.Tensor) -> Nearest:
    """For (B, M, 3) and (B, N, 3), find the three nearest known points, as (B, N, 3) rows of their item.

    The distances are squared, and have no gradient, as in PointNet++.
    """
    return Nearest(*_ops.Ragged3dThreeNn(known=known, unknown=unknown))


def three_interpolate(features: tf.Tensor, indices: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
    """Sum (B, M, C) features by (B, N, k) indices and weights, to (B, N, C). Its gradients repeat bit for bit."""
    return _ops.Ragged3dThreeInterpolate(features=features, indices=indices, weights=weights)


def radius_search(
    points: tf.Tensor,
    queries: tf.Tensor,
    radius: float | tf.Tensor,
    *,
    points_splits: tf.Tensor | None = None,
    queries_splits: tf.Tensor | None = None,
    metric: Literal["l1", "l2", "linf"] = "l2",
    sort: bool = False,
    ignore_query_point: bool = False,
) -> Nearest:
    """List every point within the radius, inclusive and not squared, as two tf.RaggedTensor with a row for each query.

    Points and queries are (N, dims), and int64 row splits make them batches. Indices are rows of all the points.
    Distances are squared for L2. They have no gradient, and asking for one is an error.
    """

    def splits_or_one_item(splits: tf.Tensor | None, rows: tf.Tensor) -> tf.Tensor:
        return tf.stack([tf.constant(0, tf.int64), tf.shape(rows, tf.int64)[0]]) if splits is None else splits

    indices, distances, row_splits = _ops.Ragged3dRadiusSearch(
        points=points,
        queries=queries,
        radius=radius,
        points_splits=splits_or_one_item(points_splits, points),
        queries_splits=splits_or_one_item(queries_splits, queries),
        metric=metric,
        sort=sort,
        ignore_query_point=ignore_query_point,
    )
    lists = tf.RaggedTensor.from_row_splits(indices, row_splits, validate=False)
    return Nearest(lists, lists.with_values(distances))


def _three_interpolate_grad(op: tf.Operation, grad: tf.Tensor) -> tuple[tf.Tensor, None, tf.Tensor]:
    inputs = dict(zip(("features", "indices", "weights"), op.inputs, strict=True), grad=grad)
    return _ops.Ragged3dThreeInterpolateGrad(**inputs), None, _ops.Ragged3dThreeInterpolateWeightsGrad(**inputs)


tf.RegisterGradient("Ragged3dThreeInterpolate")(_three_interpolate_grad)
tf.no_gradient("Ragged3dThreeNn")
