"""Time a sparse convolution, or its filter gradient, as gather, BLAS and scatter for each tap.

The pairs of each tap are given, and the centre tap is one dense product.
"""

import torch
from conv_peer import ConvJob, Step
from torch import Tensor

CENTRE = 13


def main() -> None:
    job = ConvJob()
    splits, sources, taps = job.load("row_splits"), job.load("indices").long(), job.load("taps")
    rows = len(splits) - 1
    targets = torch.repeat_interleave(splits.diff())
    pairs = {tap: (sources[taps == tap], targets[taps == tap]) for tap in range(27) if tap != CENTRE}
    features, filters = job.made_up(rows, job.in_channels), job.filters()
    out = job.made_up(rows, job.out_channels) / 16

    def convolve() -> Tensor:
        torch.mm(features, filters[CENTRE], out=out)
        for tap, (source, target) in pairs.items():
            out.index_add_(0, target, features.index_select(0, source) @ filters[tap])
        return out

    def filter_gradient() -> Tensor:
        torch.mm(features.T, out, out=filters[CENTRE])
        for tap, (source, target) in pairs.items():
            torch.mm(features.index_select(0, source).T, out.index_select(0, target), out=filters[tap])
        return filters

    call = filter_gradient if job.step == Step.FILTER_GRADIENT else convolve
    job.report_squares(job.time(call), call())


if __name__ == "__main__":
    main()
