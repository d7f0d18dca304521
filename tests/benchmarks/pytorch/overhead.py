"""What a call from PyTorch costs on a GPU beyond the same call from C++, for each operator.

usage: overhead.py PATH/TO/libragged3d-direct-calls.so

Both are timed by the host's clock with a final wait, in turns, and must give the same results. Gradients are timed as
operators, without autograd's engine.
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import ragged3d_torch as r3
import torch
from ragged3d_torch._library import operator
from torch import Tensor

ROUNDS = 5
CALLS_A_ROUND = 21
# As in direct_calls.cu.
RADIUS = 0.3
GRID = (0.2, 0.2, 0.2), (-80.0, -80.0, -2.0, 80.0, 80.0, 14.0)
CAPS = 8, 40_000
HALVING = r3.Geometry(2, 2)


class Array(ctypes.Structure):
    _fields_ = [("data", ctypes.c_void_p), ("rows", ctypes.c_int64), ("columns", ctypes.c_int64)]


def arrays_of(tensors: Sequence[Tensor]) -> "ctypes.Array[Array]":
    return (Array * len(tensors))(*(Array(of.data_ptr(), of.shape[:-1].numel(), of.shape[-1]) for of in tensors))


class Job(NamedTuple):
    name: str  #: Its first word is that of the C++ call.
    inputs: Sequence[Tensor]  #: Of the C++ call.
    run: Callable[[], Tensor | tuple[Tensor, ...]]


def search_jobs(points: Tensor, centres: Tensor) -> Iterator[Job]:
    indices, _, splits = r3.radius_search(points, points, RADIUS)
    rows, entries = len(points), len(indices)
    yield Job("build_index", [points], lambda: r3.SpatialIndex(points)._block)
    yield Job("knn", [points], lambda: r3.knn(points, points, 16))
    yield Job("three_nn", [centres, points], lambda: r3.three_nn(centres, points))
    yield Job("radius_search", [points], lambda: r3.radius_search(points, points, RADIUS))
    yield Job(
        "radius_search_bounded", [points], lambda: r3.radius_search(points, points, RADIUS, capacity=entries + 99)
    )
    yield Job("ball_query", [points, centres], lambda: r3.ball_query(points, centres, RADIUS, 16))
    yield Job("invert_neighbors", [indices, splits], lambda: r3.invert_neighbors(indices, splits, rows))


def voxel_jobs(points: Tensor, _centres: Tensor) -> Iterator[Job]:
    features = torch.rand(len(points), 16)
    yield Job("dynamic_voxelize", [points], lambda: r3.dynamic_voxelize(points, *GRID))
    yield Job("voxelize", [points], lambda: r3.voxelize(points, *GRID))
    yield Job("hard_voxelize", [points], lambda: r3.hard_voxelize(points, *GRID, *CAPS))
    yield Job("hard_voxelize_bounded", [points], lambda: r3.hard_voxelize(points, *GRID, *CAPS, capacity=CAPS[1]))
    yield Job("grid_subsample", [points, features], lambda: r3.grid_subsample(points, *GRID, features=features))
    yield Job("voxelize_mean_bounded", [points], lambda: r3.voxelize_mean(points, *GRID, *CAPS, capacity=CAPS[1]))

    coords, _, splits, rows, owners = r3.voxelize(points, *GRID)
    voxels, shape = len(coords), features.shape
    grad, winners = torch.rand(voxels, 16), torch.empty(0)
    for label, values in (("", features), (" for training", features.clone().requires_grad_())):
        yield Job(
            "segment_reduce" + label,
            [values, splits, rows],
            partial(r3.segment_reduce, values, splits, "mean", rows=rows, unique_rows=True),
        )
        yield Job("voxel_pool" + label, [values, owners], partial(r3.voxel_pool, values, owners, voxels, "mean"))
    yield Job(
        "segment_reduce_backward",
        [grad, splits, rows],
        partial(operator("segment_reduce_backward"), grad, winners, shape, splits, rows, "mean"),
    )
    yield Job(
        "voxel_pool_backward",
        [grad, owners],
        partial(operator("voxel_pool_backward"), grad, winners, shape, owners, "mean"),
    )
    yield Job("ragged_to_dense", [features, splits, rows], lambda: r3.ragged_to_dense(features, splits, 4, rows=rows))


def sampling_jobs(points: Tensor, centres: Tensor) -> Iterator[Job]:
    indices, distances = r3.three_nn(centres, points)
    weights, features = r3.inverse_distance_weights(indices, distances), torch.rand(len(centres), 64)
    samples, shape = len(centres) // 8, features.shape
    yield Job("farthest_point_sample", [points], lambda: r3.farthest_point_sample(points, samples))
    yield Job("inverse_distance_weights", [indices, distances], lambda: r3.inverse_distance_weights(indices, distances))
    for label, values in (("", features), (" for training", features.clone().requires_grad_())):
        yield Job("group" + label, [values, indices], partial(r3.group, values, indices))
        yield Job(
            "three_interpolate" + label,
            [values, indices, weights],
            partial(r3.three_interpolate, values, indices, weights),
        )
    grouped, grad = torch.rand(len(points), 3, 64), torch.rand(len(points), 64)
    yield Job("group_backward", [grouped, indices], partial(operator("group_backward"), grouped, shape, indices, False))
    yield Job(
        "three_interpolate_backward",
        [grad, indices, weights],
        partial(operator("three_interpolate_backward"), grad, shape, weights, indices, False),
    )
    yield Job(
        "three_interpolate_weights_backward",
        [grad, features, indices],
        partial(operator("three_interpolate_weights_backward"), grad, features, indices, False),
    )


def convolution_jobs(points: Tensor, _centres: Tensor) -> Iterator[Job]:
    coords = r3.voxelize(points, 0.05).coords
    coarse = r3.conv_sites(coords, HALVING, None).coords
    yield Job("conv_sites", [coords], lambda: r3.conv_sites(coords, HALVING, None))
    yield Job("submanifold_map", [coords], lambda: r3.KernelMap.submanifold(coords)._block)
    yield Job("kernel_map", [coords, coarse], lambda: r3.KernelMap.between(coords, coarse, HALVING)._block)

    links, layer = r3.KernelMap.submanifold(coords), r3.nn.SubmanifoldConv(64, 64, bias=False).half()
    features, filters = torch.rand(len(coords), 64).half(), layer.weight.detach()
    inputs, x = [features, filters, links._block], r3.nn.SparseTensor(features, r3.nn.Sites(coords))
    yield Job("sparse_conv", inputs, lambda: r3.sparse_conv(links, features, filters))
    yield Job("sparse_conv for training", inputs, partial(r3.sparse_conv, links, features, layer.weight))
    yield Job("sparse_conv for training, as a module", inputs, lambda: layer(x).features)
    yield Job("sparse_conv_transpose", inputs, lambda: r3.sparse_conv_transpose(links, features, filters))
    linked, shape = (links._tensors, links._numbers, False), filters.shape
    yield Job("sparse_conv_backward", inputs, partial(operator("sparse_conv_backward"), features, filters, *linked))
    yield Job(
        "sparse_conv_filters_backward",
        inputs[::2],
        partial(operator("sparse_conv_filters_backward"), features, features, shape, *linked),
    )
    cells = coords.float()
    indices, _, splits = r3.radius_search(cells, cells, 1.0, metric="linf")
    edges = r3.Edges(indices, splits, indices % 27)
    yield Job("sparse_conv_on_edges", [features, filters, *edges[:3]], lambda: r3.sparse_conv(edges, features, filters))  # type: ignore[list-item, unused-ignore]


def times_of(job: Job, library: ctypes.CDLL, scratch: Tensor) -> tuple[float, float]:
    """The median microseconds from C++ and from PyTorch."""
    results = job.run()
    results = results if isinstance(results, tuple) else (results,)
    outputs = [torch.zeros_like(result) for result in results]
    arguments = job.name.split()[0].encode(), arrays_of(job.inputs), arrays_of(outputs), arrays_of([scratch])
    run, wait, clock = job.run, library.wait_for_gpu, time.perf_counter
    direct, wrapped = [], []
    for _ in range(ROUNDS):
        direct += [library.time_call(*arguments) for _ in range(CALLS_A_ROUND)]
        for _ in range(CALLS_A_ROUND):
            start = clock()
            run()
            wait()
            wrapped.append((clock() - start) * 1e6)
    # The blocks of maps and indexes have bytes that nothing writes.
    if min(direct) < 0 or not all(
        a.dtype == torch.uint8 or torch.equal(a, b) for a, b in zip(results, outputs, strict=True)
    ):
        sys.exit(f"{job.name}: the results differ")
    return statistics.median(direct), statistics.median(wrapped)


def main() -> None:
    library = ctypes.CDLL(sys.argv[1])
    library.time_call.restype = ctypes.c_double
    sweep = r3.street_sweep()[0].cuda()
    torch.set_default_device("cuda")
    scratch = torch.zeros(2**30, dtype=torch.uint8)
    clouds = [(points, points[::8].contiguous()) for points in (sweep[60_000:61_000].clone(), sweep)]
    families = [
        [list(family(*cloud)) for cloud in clouds]
        for family in (search_jobs, voxel_jobs, sampling_jobs, convolution_jobs)
    ]
    # A default device would be a mode that every call passes through.
    torch.set_default_device(None)
    print(f"{torch.cuda.get_device_name()}: microseconds from C++, and how many more from PyTorch")
    print(f"{'':40}" + "".join(f"{len(points):>10,} points" for points, _ in clouds))
    for family in families:
        for jobs in zip(*family, strict=True):
            times = [times_of(job, library, scratch) for job in jobs]
            print(
                f"{jobs[0].name:40}" + "".join(f"{direct:10.1f} {wrapped - direct:+6.1f}" for direct, wrapped in times)
            )


if __name__ == "__main__":
    main()
