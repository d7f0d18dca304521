"""Time interpolation, grouping or a gradient as PyTorch would have it, in the quicker of the usual ways.

Parameters: the step as in timed_pointnet.hpp, whether channels come first, the channels, and the number of items.
Arrays: indices (rows, k) that count from each item's first source, and weights. The points are the sources.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from python_peer import Job
from torch import Tensor

INTERPOLATE, INTERPOLATE_GRADIENT, WEIGHTS_GRADIENT, GROUP, GROUP_GRADIENT = range(5)
Way = Callable[[Tensor, Tensor], Tensor]


def ways_for_planes(indices: Tensor, channels: int, *, sums: bool) -> list[Way]:
    items, rows, k = indices.shape

    def picked(features: Tensor, which: Tensor) -> Tensor:
        return features.gather(2, which.reshape(items, 1, -1).expand(-1, channels, -1))

    def at_once(features: Tensor, weights: Tensor) -> Tensor:
        grouped = picked(features, indices).view(items, channels, rows, k)
        return (grouped * weights.view(items, 1, rows, k)).sum(3) if sums else grouped

    def tap_by_tap(features: Tensor, weights: Tensor) -> Tensor:
        taps = weights.view(items, 1, rows, k)
        total = picked(features, indices[..., 0]) * taps[..., 0]
        for tap in range(1, k):
            total.addcmul_(picked(features, indices[..., tap]), taps[..., tap])
        return total

    return [at_once, tap_by_tap] if sums else [at_once]


def ways_for_rows(indices: Tensor, sources: int, *, sums: bool) -> list[Way]:
    packed = (indices + sources * torch.arange(len(indices), device=indices.device).view(-1, 1, 1)).flatten(0, 1)

    def indexed(features: Tensor, weights: Tensor) -> Tensor:
        grouped = features.index_select(0, packed.flatten()).view(*packed.shape, -1)
        return (grouped * weights.unsqueeze(2)).sum(1) if sums else grouped

    def bagged(features: Tensor, weights: Tensor) -> Tensor:
        return torch.nn.functional.embedding_bag(packed, features, mode="sum", per_sample_weights=weights)

    return [indexed, bagged] if sums else [indexed]


def main() -> None:
    job = Job()
    step, is_channels_first, channels, items = map(int, job.parameters)
    torch.set_num_threads(job.threads)
    weights = torch.from_numpy(np.load(job.folder / "weights.npy")).to(job.device)
    indices = torch.from_numpy(np.load(job.folder / "indices.npy")).to(job.device).long()
    indices = indices.view(items, -1, indices.shape[1])
    sources = len(job.items[0])
    shape = (items, channels, sources) if is_channels_first else (items * sources, channels)
    features = torch.ones(shape, device=job.device)
    wanted = {INTERPOLATE_GRADIENT: features, WEIGHTS_GRADIENT: weights, GROUP_GRADIENT: features}.get(step)

    def finished(call: Callable[[], object]) -> None:
        call()
        if job.device == "cuda":
            torch.cuda.synchronize()

    def time(way: Way) -> tuple[float, float]:
        call: Callable[[], Tensor] = partial(way, features, weights)
        if wanted is not None:
            wanted.requires_grad_()
            output = call()
            upstream = torch.ones_like(output)

            def call() -> Tensor:
                return torch.autograd.grad(output, wanted, upstream, retain_graph=True)[0]

        return job.median_ms(partial(finished, call)), float(call().sum(dtype=torch.float64))

    sums = step < GROUP
    ways = (
        ways_for_planes(indices, channels, sums=sums)
        if is_channels_first
        else ways_for_rows(indices, sources, sums=sums)
    )
    milliseconds, total = min(map(time, ways))
    job.report(milliseconds, [total])


if __name__ == "__main__":
    main()
