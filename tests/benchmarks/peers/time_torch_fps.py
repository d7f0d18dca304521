"""Time the exact sampler of torch-quickfps or torchbvh on a dense batch, at the best of its bucket sizes.

Parameters: the samples an item, how many of the first item's to report, and 1 for torchbvh.
"""

from functools import partial

import numpy as np
import torch
from python_peer import Job
from torch import Tensor


def main() -> None:
    job = Job()
    samples, compared, is_torchbvh = map(int, job.parameters)
    torch.set_num_threads(job.threads)
    points = torch.from_numpy(np.stack(job.items)).to(job.device)

    # Each is imported only when it is timed, so that either can be installed alone.
    def sample(bucket: int) -> Tensor:
        found: Tensor
        if is_torchbvh:
            import torchbvh  # noqa: PLC0415

            found = torchbvh.fps(points, samples, bucket_size=bucket).indices
        else:
            import torch_quickfps  # noqa: PLC0415

            height = max((points.shape[1] // bucket).bit_length() - 1, 1)
            found = torch_quickfps.sample_idx(points, samples, h=height, start_idx=0)
        if job.device == "cuda":
            torch.cuda.synchronize()
        return found

    best = min(job.median_ms(partial(sample, bucket)) for bucket in (64, 256, 1024))
    job.report(best, sample(256)[0, :compared].tolist())


if __name__ == "__main__":
    main()
