"""Time a layer of either spconv. With its map given, a forward pass is timed in a CUDA graph, as ours is."""

import importlib
from collections.abc import Callable
from types import ModuleType
from typing import Protocol, cast

import torch
from conv_peer import ConvJob, Step
from torch import Tensor

GRAPH_CALLS = 20


class SparseConvTensor(Protocol):
    features: Tensor


def sparse_input(spconv: ModuleType, job: ConvJob) -> SparseConvTensor:
    """It has no negative coordinates, so they move by whole strides, with a margin that keeps every output."""
    coords, splits = job.load("coords"), job.load("splits")
    coords -= (coords.amin(0).div(job.stride, rounding_mode="floor") - job.kernel) * job.stride
    indices = torch.cat([torch.repeat_interleave(splits.diff()).int()[:, None], coords], 1)
    shape = (coords.amax(0) + 2 * job.kernel).tolist()
    features = job.made_up(len(coords), job.in_channels)
    return cast(SparseConvTensor, spconv.SparseConvTensor(features, indices, shape, len(splits) - 1))


def with_filters(job: ConvJob, layer: torch.nn.Module) -> torch.nn.Module:
    weight = layer.get_parameter("weight")
    weight.data = job.filters().permute(2, 0, 1).reshape(weight.shape).contiguous()
    return layer


def step_of(spconv: ModuleType, job: ConvJob) -> Callable[[], Tensor]:
    sizes = (job.in_channels, job.out_channels, job.kernel)
    kind = spconv.SubMConv3d if job.stride == 1 else spconv.SparseConv3d
    layer = with_filters(job, kind(*sizes, job.stride, (job.kernel - 1) // 2, bias=False, indice_key="map"))
    given = sparse_input(spconv, job)
    if job.step == Step.WITH_MAP:
        layer.eval()
        return lambda: layer(given).features
    mapped = layer(given)
    if job.step == Step.TRANSPOSED:
        inverse = with_filters(job, spconv.SparseInverseConv3d(*sizes, bias=False, indice_key="map")).eval()
        coarse = mapped.replace_feature(job.made_up(len(mapped.features), job.in_channels))
        return lambda: inverse(coarse).features
    mapped = mapped.replace_feature(given.features.requires_grad_(job.step == Step.TRAINING))
    if job.step == Step.FORWARD:
        layer.eval()
        return lambda: layer(mapped).features
    grad_out = job.made_up(len(given.features), job.out_channels) / 16
    trained = [layer.get_parameter("weight"), mapped.features]
    return lambda: torch.autograd.grad(layer(mapped).features, trained, grad_out)[0]


def time_layer(package: str) -> None:
    job = ConvJob()
    vars(importlib.import_module(f"{package}.constants")).update(SPCONV_ALLOW_TF32=job.allows_tf32)
    torch.set_grad_enabled(job.step == Step.TRAINING)
    step = step_of(importlib.import_module(f"{package}.pytorch"), job)
    result = step()
    if job.step != Step.FORWARD:
        job.report_squares(job.time(step), result)
        return
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(GRAPH_CALLS):
            step()
    job.report_squares(job.time(graph.replay) / GRAPH_CALLS, result)
