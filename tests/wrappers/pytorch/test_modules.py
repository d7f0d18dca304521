"""The convolution modules against PyTorch's dense ones."""

import copy
import gc
import weakref

import numpy as np
import pytest
import ragged3d_torch as r3
import torch
from ragged3d_torch.nn import PerSite, Sites, SparseConv, SparseConvTranspose, SparseTensor, SubmanifoldConv
from torch.nn import functional
from torch.testing import assert_close

GEOMETRIES = [(2, 2, 0, 1), (3, 2, 1, 1), ((3, 1, 2), (2, 1, 3), (0, 0, 1), (1, 1, 2)), (3, 1, 2, 2)]


def random_input(device, channels=3, shape=(7, 8, 9), dtype=torch.float64):
    active = (torch.rand(2, *shape) < 0.1).nonzero().to(device)
    sites = Sites(active[:, 1:].int(), r3.splits_of(active[:, 0], 2), shape)
    return SparseTensor(torch.randn(len(active), channels, dtype=dtype).to(device).requires_grad_(), sites)


def occupancy(x):
    return x.with_features(torch.ones_like(x.features[:, :1])).dense()


def assert_equal_at_sites(y, dense, x, layer, **tolerances):
    """In their gradients too."""
    seed = torch.randn_like(dense)
    results = (y.dense().to(dense.dtype), dense * occupancy(y))
    actual, expected = ([of, *torch.autograd.grad(of, [x.features, *layer.parameters()], seed)] for of in results)
    assert_close(actual, expected, **tolerances)


@pytest.mark.parametrize(("kernel", "dilation", "padding"), [(3, 1, 1), ((1, 3, 5), 2, (0, 2, 4))])
def test_submanifold_equals_conv3d(device, kernel, dilation, padding):
    x, layer = random_input(device), SubmanifoldConv(3, 5, kernel, dilation=dilation).to(device, torch.float64)
    dense = functional.conv3d(x.dense(), layer.weight.permute(4, 3, 0, 1, 2), layer.bias, 1, padding, dilation)
    assert_equal_at_sites(layer(x, relu=True), dense.relu(), x, layer)


def test_two_axes_equal_conv2d(device):
    x, layer = random_input(device, shape=(9, 12)), SparseConv(3, 4, (3, 2), 2, dims=2).to(device, torch.float64)
    assert_equal_at_sites(
        layer(x), functional.conv2d(x.dense(), layer.weight.permute(3, 2, 0, 1), layer.bias, 2), x, layer
    )


@pytest.mark.parametrize("geometry", GEOMETRIES)
@pytest.mark.parametrize("capacity", [None, 2000])
def test_strided_equals_conv3d(device, geometry, capacity):
    x, layer = random_input(device), SparseConv(3, 5, *geometry, capacity=capacity).to(device, torch.float64)
    weight = layer.weight.permute(4, 3, 0, 1, 2)
    reached = functional.conv3d(occupancy(x), torch.ones_like(weight[:1, :1]), None, *geometry[1:]) > 0.5
    assert_close(occupancy(layer(x)).bool(), reached)
    assert_equal_at_sites(layer(x), functional.conv3d(x.dense(), weight, layer.bias, *geometry[1:]), x, layer)


@pytest.mark.parametrize("geometry", GEOMETRIES)
def test_transposed_equals_conv_transpose3d(device, geometry):
    fine = random_input(device, shape=(11, 8, 12))
    coarse = SparseConv(3, 4, *geometry).to(device, torch.float64)(fine)
    coarse = coarse.with_features(coarse.features.detach().requires_grad_())
    layer = SparseConvTranspose(4, 2, *geometry).to(device, torch.float64)
    weight = layer.weight.permute(3, 4, 0, 1, 2)

    def dense(values, weights, bias=None, output_padding=0):
        return functional.conv_transpose3d(values, weights, bias, *geometry[1:3], output_padding, 1, geometry[3])

    generated = layer(coarse, generate=True)
    assert_close(occupancy(generated).bool(), dense(occupancy(coarse), torch.ones_like(weight[:1, :1])) > 0.5)
    assert_equal_at_sites(generated, dense(coarse.dense(), weight, layer.bias), coarse, layer)
    assert layer(coarse).sites is fine.sites
    missing = [whole - made for whole, made in zip(fine.sites.shape, generated.sites.shape, strict=True)]
    assert_equal_at_sites(layer(coarse), dense(coarse.dense(), weight, layer.bias, missing), coarse, layer)


@pytest.mark.parametrize(
    ("dtype", "precision", "error"),
    [
        (torch.float32, "ieee", 1e-5),
        (torch.float32, "tf32", 2e-3),
        (torch.float16, "ieee", 2e-3),
        (torch.bfloat16, "ieee", 1e-2),
    ],
)
def test_each_type_has_its_accuracy(gpu, dtype, precision, error, monkeypatch):
    monkeypatch.setattr(torch.backends.cuda.matmul, "fp32_precision", precision)
    x, layer = random_input(gpu, 64, dtype=dtype), SubmanifoldConv(64, 64).to(gpu, dtype)
    exact = copy.deepcopy(layer).double()(x.with_features(x.features.double())).features
    assert error / 1000 < (layer(x).features - exact).norm() / exact.norm() < error


def test_a_transpose_undoes_the_latest_descent_that_is_left(device):
    down, pointwise, up, far_up = (
        layer.to(device, torch.float64)
        for layer in (
            SparseConv(3, 3, 2, 2),
            SparseConv(3, 3, 1),
            SparseConvTranspose(3, 3, 2, 2),
            SparseConvTranspose(3, 3, 4, 4),
        )
    )
    levels = [random_input(device, shape=(8, 8, 8))]
    for _ in range(3):
        levels.append(pointwise(down(levels[-1])))
    assert up(up(levels[3])).sites is levels[1].sites
    assert up(SparseConvTranspose(3, 3, np.int64(1)).to(device, torch.float64)(levels[3])).sites is levels[2].sites
    assert up(far_up(levels[3], onto=levels[1].sites)).sites is levels[0].sites
    with pytest.raises(ValueError, match="no SparseConv to undo"):
        up(up(levels[3], generate=True))


def test_a_kernel_of_one_keeps_the_rows_in_order(device):
    x, layer = random_input(device), SparseConv(3, 4, 1).to(device, torch.float64)
    assert_close(layer(x).features, x.features @ layer.weight[0, 0, 0] + layer.bias)
    assert layer(x).dense().is_contiguous()


def test_sites_that_served_inference_can_train(device):
    x = random_input(device)
    layers = torch.nn.Sequential(SparseConv(3, 4, 2, 2), SubmanifoldConv(4, 2)).to(device, torch.float64)
    fresh = copy.deepcopy(x)
    with torch.inference_mode():
        layers(x)
    assert_close(*(torch.autograd.grad(layers(of).features.sum(), list(layers.parameters())) for of in (x, fresh)))


def test_layers_share_maps_and_keep_no_frame_alive(device):
    x = random_input(device, dtype=torch.float32)
    network = torch.nn.Sequential(
        SubmanifoldConv(3, 4),
        SparseConv(4, 4, 2, 2),
        PerSite(torch.nn.ReLU()),
        SparseConvTranspose(4, 4, 2, 2),
        SubmanifoldConv(4, 1, (3, 3, 3)),
    ).to(device)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        network(x)
    calls = [event.name.removeprefix("ragged3d::") for event in profile.events()]
    assert [calls.count(name) for name in ("submanifold_map", "kernel_map", "conv_sites")] == [1, 1, 1]
    gc.disable()
    sites = weakref.ref(x.sites)
    del x
    is_freed = sites() is None
    gc.enable()
    assert is_freed
