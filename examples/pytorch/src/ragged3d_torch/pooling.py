"""Reductions over lists of rows. Values are (N, C), or (B, N, C) taken as B * N rows, or (N,) with no C."""

import math
from typing import Literal

import torch
from torch import Tensor

from ._library import needs_grad, operator, tuple_operator
from .sampling import group, row_numbers, rows_by_number

Reduction = Literal["sum", "mean", "max"]

_segment_reduce = tuple_operator("segment_reduce")
_voxel_pool = tuple_operator("voxel_pool")
_to_dense = operator("ragged_to_dense")


def segment_reduce(
    values: Tensor,
    row_splits: Tensor | None,
    reduction: Reduction,
    *,
    rows: Tensor | None = None,
    unique_rows: bool = False,
) -> Tensor:
    """Reduce each list to one row, which is 0 for an empty one. `row_splits` divides `rows`, or else the values.

    None makes them one list. `unique_rows` promises that no row is listed twice, as in voxels, which makes the gradient
    cheaper.
    """
    if values.dim() == 1:
        return segment_reduce(values[:, None], row_splits, reduction, rows=rows, unique_rows=unique_rows)[:, 0]
    if row_splits is None:
        entries = math.prod(values.shape[:-1]) if rows is None else rows.shape[0]
        row_splits = torch.arange(2, device=values.device) * entries
    if rows is not None and not unique_rows and needs_grad(values):
        values = group(values.flatten(0, -2), rows)
        rows = torch.arange(rows.shape[0], device=rows.device).masked_fill(rows < 0, -1)
    return _segment_reduce(values, row_splits, rows, reduction)[0]


def voxel_pool(features: Tensor, point_voxels: Tensor, voxels: int, reduction: Reduction) -> Tensor:
    """Reduce the features of each voxel's points to (voxels, C). `point_voxels` has each point's voxel, or -1."""
    if features.dim() == 1:
        return voxel_pool(features[:, None], point_voxels, voxels, reduction)[:, 0]
    return _voxel_pool(features, point_voxels, voxels, reduction)[0]


def ragged_to_dense(
    values: Tensor, row_splits: Tensor, length: int, *, rows: Tensor | None = None, fill: float = 0
) -> Tensor:
    """Cut or pad each list to give (lists, length, C), in any dtype."""
    if values.dim() == 1:
        return ragged_to_dense(values[:, None], row_splits, length, rows=rows, fill=fill)[..., 0]
    if not needs_grad(values):
        return _to_dense(values, row_splits, rows, length, fill)
    numbers = _to_dense(row_numbers(values), row_splits, rows, length, 0)
    return rows_by_number(values, numbers).masked_fill(numbers == 0, fill)
