"""Sparse convolution as modules. Layers on the same sites share their maps, with no keys to name."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from .convolution import (
    Axes,
    Geometry,
    KernelMap,
    conv_sites,
    conv_transpose_sites,
    per_axis,
    sparse_conv,
    sparse_conv_transpose,
)
from .utilities import batch_of

__all__ = ["PerSite", "Sites", "SparseConv", "SparseConvTranspose", "SparseTensor", "SubmanifoldConv"]


class Sites:
    """Coordinates, with the maps and the coarser sites that layers have made of them. They must not change afterwards.

    `shape` is their grid, as spconv's spatial shape, or None for an unbounded one.
    """

    def __init__(self, coords: Tensor, splits: Tensor | None = None, shape: Sequence[int] | None = None) -> None:
        self.coords = coords
        self.splits = splits
        self.shape = None if shape is None else tuple(shape)
        # Nothing here refers to finer sites, so that no cycle keeps a frame's memory.
        self._maps: dict[object, KernelMap] = {}
        self._coarser: dict[object, Sites] = {}

    def submanifold_map(self, geometry: Geometry) -> KernelMap:
        if geometry not in self._maps:
            self._maps[geometry] = KernelMap.submanifold(
                self.coords, geometry.kernel, geometry.dilation, splits=self.splits
            )
        return self._maps[geometry]

    def map_to(self, coarse: "Sites", geometry: Geometry) -> KernelMap:
        key = (geometry, None if coarse is self else coarse)
        if key not in self._maps:
            self._maps[key] = KernelMap.between(
                self.coords, coarse.coords, geometry, input_splits=self.splits, output_splits=coarse.splits
            )
        return self._maps[key]

    def stay_under(self, geometry: Geometry) -> bool:
        dims = self.coords.shape[-1]
        return geometry.for_axes(dims) == Geometry(kernel=1).for_axes(dims)

    def coarser(self, geometry: Geometry, capacity: int | None) -> "Sites":
        if capacity is None and self.stay_under(geometry):
            return self  # New sites would be these in another order.
        if (geometry, capacity) not in self._coarser:
            made = conv_sites(self.coords, geometry, self.shape, splits=self.splits, capacity=capacity)
            shape = self.shape and [
                max((n + 2 * p - d * (k - 1) - 1) // s + 1, 0) for n, k, s, p, d in self._by_axis(geometry)
            ]
            self._coarser[geometry, capacity] = Sites(*made, shape)
        return self._coarser[geometry, capacity]

    def finer(self, geometry: Geometry, capacity: int | None) -> "Sites":
        shape = self.shape and [(n - 1) * s - 2 * p + d * (k - 1) + 1 for n, k, s, p, d in self._by_axis(geometry)]
        return Sites(*conv_transpose_sites(self.coords, geometry, shape, splits=self.splits, capacity=capacity), shape)

    def _by_axis(self, geometry: Geometry) -> list[tuple[int, ...]]:
        return list(zip(self.shape or (), *geometry.for_axes(self.coords.shape[-1]), strict=True))


class Descent(NamedTuple):
    """The sites that a SparseConv has left, and its geometry."""

    sites: Sites
    geometry: Geometry


class SparseTensor:
    """Features (N, C) at sites. `finer` has the descents that no transpose has undone, the latest last."""

    def __init__(self, features: Tensor, sites: Sites, finer: tuple[Descent, ...] = ()) -> None:
        self.features = features
        self.sites = sites
        self.finer = finer

    def with_features(self, features: Tensor) -> "SparseTensor":
        return SparseTensor(features, self.sites, self.finer)

    def dense(self) -> Tensor:
        """Return (B, C, *shape), with zeros between the sites."""
        coords, splits, shape = self.sites.coords, self.sites.splits, self.sites.shape
        if shape is None:
            raise ValueError("sites: only those with a shape can be made dense")
        items = 1 if splits is None else splits.shape[0] - 1
        rows = coords.shape[0]
        item = coords.new_zeros(rows, dtype=torch.int64) if splits is None else batch_of(splits, rows)
        is_live = (item < items)[:, None]
        # A negative coordinate must be an error, and not wrap round. Rows past the last split add 0 to the first cell.
        cells = torch.cat([item[:, None], coords.masked_fill(coords < 0, max(shape))], 1).where(is_live, 0)
        grid = self.features.new_zeros((items, *shape, self.features.shape[1]))
        grid.index_put_(cells.unbind(1), self.features.where(is_live, 0), accumulate=True)
        return grid.movedim(-1, 1).contiguous()


class PerSite(torch.nn.Sequential):
    """Applies ordinary modules, such as BatchNorm1d and ReLU, to the features."""

    def forward(self, x: SparseTensor) -> SparseTensor:
        return x.with_features(super().forward(x.features))  # type: ignore[no-untyped-call, unused-ignore]


class _Layer(torch.nn.Module):
    def __init__(self, in_channels: int, out_channels: int, geometry: Geometry, bias: bool, dims: int) -> None:
        super().__init__()
        self.geometry = Geometry(*geometry.for_axes(dims))
        self.weight = torch.nn.Parameter(torch.empty(*per_axis(geometry.kernel, dims), in_channels, out_channels))
        self.bias = torch.nn.Parameter(torch.empty(out_channels)) if bias else None
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """As torch.nn.Conv3d does."""
        bound = 1 / math.sqrt(max(math.prod(self.weight.shape[:-1]), 1))
        for parameter in self.parameters():
            torch.nn.init.uniform_(parameter, -bound, bound)

    def extra_repr(self) -> str:
        return f"{self.weight.shape[-2]}, {self.weight.shape[-1]}, {self.geometry}, bias={self.bias is not None}"


class SubmanifoldConv(_Layer):
    """Keeps its input's sites. The kernel has odd sizes, and is centred."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: Axes = 3,
        *,
        dilation: Axes = 1,
        bias: bool = True,
        dims: int = 3,
    ) -> None:
        super().__init__(in_channels, out_channels, Geometry(kernel, dilation=dilation), bias, dims)

    def forward(self, x: SparseTensor, *, residual: Tensor | None = None, relu: bool = False) -> SparseTensor:
        links = x.sites.submanifold_map(self.geometry)
        return x.with_features(sparse_conv(links, x.features, self.weight, self.bias, residual=residual, relu=relu))


class _Resampling(_Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel: Axes,
        stride: Axes = 1,
        padding: Axes = 0,
        dilation: Axes = 1,
        *,
        bias: bool = True,
        dims: int = 3,
        capacity: int | None = None,
    ) -> None:
        """With a `capacity`, the sites that it makes have that many rows, and CUDA does not synchronise."""
        super().__init__(in_channels, out_channels, Geometry(kernel, stride, padding, dilation), bias, dims)
        self.capacity = capacity


class SparseConv(_Resampling):
    """Has an output at every cell that an input reaches, or at the sites that are given as `onto`."""

    def forward(
        self, x: SparseTensor, *, onto: Sites | None = None, residual: Tensor | None = None, relu: bool = False
    ) -> SparseTensor:
        coarse = onto or x.sites.coarser(self.geometry, self.capacity)
        links = x.sites.map_to(coarse, self.geometry)
        return SparseTensor(
            sparse_conv(links, x.features, self.weight, self.bias, residual=residual, relu=relu),
            coarse,
            x.finer if coarse is x.sites else (*x.finer, Descent(x.sites, self.geometry)),
        )


class SparseConvTranspose(_Resampling):
    """Undoes the latest SparseConv, whose geometry it must have, and whose map it shares.

    Or `onto` names the sites of its result, or `generate` makes every site that the inputs reach.
    """

    def forward(
        self,
        x: SparseTensor,
        *,
        onto: Sites | None = None,
        generate: bool = False,
        residual: Tensor | None = None,
        relu: bool = False,
    ) -> SparseTensor:
        if generate and onto is not None:
            raise ValueError("onto: it cannot be given with generate")
        fine = x.sites.finer(self.geometry, self.capacity) if generate else onto or self._sites_before(x)
        links = fine.map_to(x.sites, self.geometry)
        # From sites that no descent has left, there is no known way further back.
        depth = next((i for i, descent in enumerate(x.finer) if descent.sites is fine), 0)
        return SparseTensor(
            sparse_conv_transpose(links, x.features, self.weight, self.bias, residual=residual, relu=relu),
            fine,
            x.finer if fine is x.sites else x.finer[:depth],
        )

    def _sites_before(self, x: SparseTensor) -> Sites:
        latest = x.finer[-1] if x.finer else None
        if latest is not None and latest.geometry == self.geometry:
            return latest.sites
        if x.sites.stay_under(self.geometry):
            return x.sites
        if latest is None:
            raise ValueError("x: it has no SparseConv to undo, so give onto or generate")
        raise ValueError(
            f"x: its latest SparseConv has {latest.geometry}, not {self.geometry}. Match it, or give onto."
        )
