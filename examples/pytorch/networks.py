"""Two small networks that label each point of a batch of clouds, (B, N, 3), with (B, N, classes) scores.

They normalise each row on its own, so a cloud's scores do not depend on the rest of its batch.
"""

import ragged3d_torch as r3
import torch
from ragged3d_torch.nn import PerSite, Sites, SparseConv, SparseConvTranspose, SparseTensor, SubmanifoldConv
from torch import Tensor, nn


def perceptron(*widths: int) -> nn.Sequential:
    layers = [(nn.Linear(a, b), nn.LayerNorm(b), nn.ReLU()) for a, b in zip(widths, widths[1:], strict=False)]
    return nn.Sequential(*(module for layer in layers for module in layer))


class SetAbstraction(nn.Module):
    def __init__(self, samples: int, radius: float, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.samples, self.radius = samples, radius
        self.layers = perceptron(in_channels + 3, out_channels, out_channels)

    def forward(self, points: Tensor, features: Tensor) -> tuple[Tensor, Tensor]:
        centres = r3.gather(points, r3.farthest_point_sample(points, self.samples), channels_last=True)
        balls = r3.ball_query(points, centres, self.radius, 16, pad_with_first=True).indices
        offsets = (r3.group(points, balls, channels_last=True) - centres[:, :, None]) / self.radius
        return centres, self.layers(torch.cat([offsets, r3.group(features, balls, channels_last=True)], -1)).amax(2)


class FeaturePropagation(nn.Module):
    def __init__(self, coarse_channels: int, fine_channels: int, out_channels: int) -> None:
        super().__init__()
        self.layers = perceptron(coarse_channels + fine_channels, out_channels)

    def forward(self, coarse: Tensor, coarse_features: Tensor, fine: Tensor, fine_features: Tensor) -> Tensor:
        nearest = r3.three_nn(coarse, fine)
        weights = r3.inverse_distance_weights(*nearest)
        spread = r3.three_interpolate(coarse_features, nearest.indices, weights, channels_last=True)
        features: Tensor = self.layers(torch.cat([spread, fine_features], -1))
        return features


class PointNet2(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList([SetAbstraction(512, 1.5, 1, 32), SetAbstraction(128, 4.0, 32, 64)])
        self.up = nn.ModuleList([FeaturePropagation(64, 32, 32), FeaturePropagation(32, 1, 32)])
        self.head = nn.Linear(32, classes)

    def forward(self, points: Tensor) -> Tensor:
        levels = [(points, points[..., 2:])]
        for layer in self.down:
            levels.append(layer(*levels[-1]))
        coarse, features = levels.pop()
        for layer, (fine, fine_features) in zip(self.up, reversed(levels), strict=True):
            coarse, features = fine, layer(coarse, features, fine, fine_features)
        scores: Tensor = self.head(features)
        return scores


def activated(layer: nn.Module, channels: int) -> nn.Sequential:
    return nn.Sequential(layer, PerSite(nn.LayerNorm(channels), nn.ReLU()))


class UNetLevel(nn.Module):
    """Both its submanifold layers share one map, and its strided layer shares another with the transpose."""

    def __init__(self, channels: int, *coarser: int) -> None:
        super().__init__()
        self.before = activated(SubmanifoldConv(channels, channels), channels)
        self.after = activated(SubmanifoldConv(channels, channels), channels)
        self.below = None
        if coarser:
            self.below = nn.Sequential(
                activated(SparseConv(channels, coarser[0], 2, 2), coarser[0]),
                UNetLevel(*coarser),
                SparseConvTranspose(coarser[0], channels, 2, 2),
            )

    def forward(self, x: SparseTensor) -> SparseTensor:
        x = self.before(x)
        if self.below is not None:
            x = x.with_features(x.features + self.below(x).features)
        result: SparseTensor = self.after(x)
        return result


class SparseUNet(nn.Module):
    def __init__(self, classes: int, voxel_size: float = 0.4) -> None:
        super().__init__()
        self.voxel_size = voxel_size
        self.layers = nn.Sequential(SubmanifoldConv(2, 16), UNetLevel(16, 32, 32), PerSite(nn.Linear(16, classes)))

    def forward(self, points: Tensor) -> Tensor:
        heights = torch.stack([torch.ones_like(points[..., 2]), points[..., 2]], -1)
        voxels = r3.voxelize_mean(points, self.voxel_size, features=heights)
        scores = self.layers(SparseTensor(voxels.features, Sites(voxels.coords, voxels.row_splits)))
        return r3.gather(scores.features, voxels.point_voxels)
