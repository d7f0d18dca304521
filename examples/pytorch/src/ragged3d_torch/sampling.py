"""Sampling, grouping and interpolation."""

import torch
from torch import Tensor

from ._library import operator

_sample = operator("farthest_point_sample")
_group = operator("group")
_interpolate = operator("three_interpolate")
_weights = operator("inverse_distance_weights")


def farthest_point_sample(
    points: Tensor,
    samples: int,
    *,
    splits: Tensor | None = None,
    sample_splits: Tensor | None = None,
    starts: Tensor | None = None,
) -> Tensor:
    """Return (samples,) rows of one cloud, or (B, samples) of a batch. Where an item runs out they are -1.

    With `splits` they are rows of the packed points. `sample_splits` gives each item its own count: the result is then
    (samples,), and they divide it. `starts` has each item's first sample, which is otherwise its first finite row.
    """
    return _sample(points, splits, samples, sample_splits, starts)


def group(features: Tensor, indices: Tensor, *, channels_last: bool = False) -> Tensor:
    """Copy the features that each index names, or zeros for -1.

    (N, C) by (M, k) gives (M, k, C). (B, C, N) by (B, M, k) gives (B, C, M, k), as in PointNet++; with `channels_last`,
    (B, N, C) gives (B, M, k, C). Indices may have more axes, or lack the k, and (N,) lacks the C.
    """
    if features.dim() == 1:
        return _group(features[:, None], indices, False)[..., 0]
    return _group(features, indices, not channels_last and features.dim() == 3)


gather = group


def three_interpolate(features: Tensor, indices: Tensor, weights: Tensor, *, channels_last: bool = False) -> Tensor:
    """Sum what group() gives over the last axis of the indices, for any k, by weights of their shape."""
    return _interpolate(features, weights, indices, not channels_last and features.dim() == 3)


def inverse_distance_weights(indices: Tensor, distances: Tensor, *, squared: bool = True) -> Tensor:
    """Return 1 / (d + 1e-8), normalised over the neighbours that exist. They have no gradient, as in PointNet++."""
    return _weights(indices, distances, squared)


# Operators that only copy rows and pad with zeros get their gradient from these two: they copy the rows' numbers.


def row_numbers(values: Tensor) -> Tensor:
    """From 1 on, as one channel of a type that any operator takes."""
    return torch.arange(1, values.shape[:-1].numel() + 1, dtype=torch.float64, device=values.device)[:, None]


def rows_by_number(values: Tensor, numbers: Tensor) -> Tensor:
    return group(values.flatten(0, -2), numbers[..., 0].long() - 1)
