"""Sparse convolution as functions. `nn` has the modules.

Coordinates are int32 (N, dims), with 1 to 3 columns and no batch column. Filters are (*kernel, in, out).
"""

from collections.abc import Sequence
from numbers import Integral
from typing import NamedTuple

from torch import Tensor

from ._library import operator, tuple_operator

Axes = int | Sequence[int]

_conv_sites = tuple_operator("conv_sites")
_submanifold_map = operator("submanifold_map")
_kernel_map = operator("kernel_map")
_sparse_conv = operator("sparse_conv")


def per_axis(given: Axes, dims: int) -> tuple[int, ...]:
    if isinstance(given, tuple):
        return given  # The usual case, and quicker to ask about than Integral.
    return (given,) * dims if isinstance(given, (int, Integral)) else tuple(given)


class Geometry(NamedTuple):
    """On each axis, input = output * stride - padding + tap * dilation. Each is one number, or one for each axis."""

    kernel: Axes = 3
    stride: Axes = 1
    padding: Axes = 0
    dilation: Axes = 1

    def for_axes(self, dims: int) -> tuple[tuple[int, ...], ...]:
        return (
            per_axis(self.kernel, dims),
            per_axis(self.stride, dims),
            per_axis(self.padding, dims),
            per_axis(self.dilation, dims),
        )


class NewSites(NamedTuple):
    coords: Tensor
    row_splits: Tensor


def conv_sites(
    coords: Tensor,
    geometry: Geometry,
    shape: Sequence[int] | None,
    *,
    splits: Tensor | None = None,
    capacity: int | None = None,
) -> NewSites:
    """The outputs that these inputs reach. `shape` is the inputs' grid, as spconv has it, or None for an unbounded one.

    With a `capacity` there are that many rows, the spare ones are -1, and CUDA does not synchronise.
    """
    return NewSites(*_conv_sites(coords, splits, *geometry.for_axes(coords.shape[-1]), shape, False, capacity))


def conv_transpose_sites(
    coords: Tensor,
    geometry: Geometry,
    shape: Sequence[int] | None,
    *,
    splits: Tensor | None = None,
    capacity: int | None = None,
) -> NewSites:
    """All that a transposed convolution reaches from these sites. `shape` is the grid of its result, or None."""
    return NewSites(*_conv_sites(coords, splits, *geometry.for_axes(coords.shape[-1]), shape, True, capacity))


class KernelMap:
    """Which input feeds which output. One serves any layers of its geometry, and their transposes.

    Make one with submanifold() or between().
    """

    def __init__(
        self,
        block: Tensor,
        splits: tuple[Tensor | None, Tensor | None],
        inputs: int,
        outputs: int,
        is_submanifold: bool,
        kernel: tuple[int, ...],
    ) -> None:
        self._block = block
        # As csrc/links.hpp reads them.
        self._tensors = [block, *splits]
        self._numbers = (inputs, outputs, int(is_submanifold), *kernel, 1, 1)[:6]

    @staticmethod
    def submanifold(
        coords: Tensor, kernel: Axes = 3, dilation: Axes = 1, *, splits: Tensor | None = None
    ) -> "KernelMap":
        """The outputs are the inputs, and the kernel is centred."""
        rows, dims = coords.shape[0], coords.shape[-1]
        kernel = per_axis(kernel, dims)
        block = _submanifold_map(coords, splits, kernel, per_axis(dilation, dims))
        return KernelMap(block, (splits, splits), rows, rows, True, kernel)

    @staticmethod
    def between(
        inputs: Tensor,
        outputs: Tensor,
        geometry: Geometry,
        *,
        input_splits: Tensor | None = None,
        output_splits: Tensor | None = None,
    ) -> "KernelMap":
        """For a transposed convolution, `inputs` are the sites of its result."""
        axes = geometry.for_axes(inputs.shape[-1])
        block = _kernel_map(inputs, input_splits, outputs, output_splits, *axes)
        return KernelMap(block, (input_splits, output_splits), inputs.shape[0], outputs.shape[0], False, axes[0])


class Edges(NamedTuple):
    """Open3D's lists: for each output, the inputs and taps of its edges. Importances get no gradient."""

    indices: Tensor
    row_splits: Tensor
    taps: Tensor
    importance: Tensor | None = None
    normalize: bool = False
    input_importance: Tensor | None = None  #: For sparse_conv() alone.
    output_importance: Tensor | None = None  #: This and the next two are for its transpose alone.
    input_importance_sums: Tensor | None = None
    input_row_splits: Tensor | None = None


def _linked(links: KernelMap | Edges, features: Tensor, transposed: bool) -> tuple[object, object, bool]:
    if isinstance(links, KernelMap):
        return links._tensors, links._numbers, transposed
    indices, row_splits, taps, importance, normalize, input_importance, output_importance, sums, input_splits = links
    if transposed and input_importance is not None:
        raise ValueError("links: input_importance is for sparse_conv alone")
    if not transposed and not (output_importance is None and sums is None and input_splits is None):
        raise ValueError("links: output_importance and what follows it are for sparse_conv_transpose alone")
    row_importance = output_importance if transposed else input_importance
    tensors = [indices, row_splits, taps, importance, row_importance, sums, input_splits]
    return tensors, (features.shape[0], row_splits.numel() - 1, int(normalize)), transposed


def sparse_conv(
    links: KernelMap | Edges,
    features: Tensor,
    filters: Tensor,
    bias: Tensor | None = None,
    *,
    residual: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """Sum each output's inputs times the filters of their taps, and then add the bias and the residual, and rectify."""
    return _sparse_conv(features, filters, bias, residual, relu, *_linked(links, features, False))


def sparse_conv_transpose(
    links: KernelMap | Edges,
    features: Tensor,
    filters: Tensor,
    bias: Tensor | None = None,
    *,
    residual: Tensor | None = None,
    relu: bool = False,
) -> Tensor:
    """The same from a map's outputs to its inputs. The filters are not flipped."""
    return _sparse_conv(features, filters, bias, residual, relu, *_linked(links, features, True))
