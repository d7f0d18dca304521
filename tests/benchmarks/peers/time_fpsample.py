"""Time fpsample's fastest method, item after item, at the best of its tree heights.

Parameters: the samples an item, and how many of the first item's to report.
"""

from functools import partial

import fpsample
from python_peer import Job


def main() -> None:
    job = Job()
    samples, compared = map(int, job.parameters[:2])

    def sample(height: int) -> None:
        for item in job.items:
            fpsample.bucket_fps_kdline_sampling(item, samples, height, start_idx=0)

    heights = [height for height in (3, 5, 7, 9) if 2**height <= min(map(len, job.items))]
    best = min(job.median_ms(partial(sample, height)) for height in heights)
    # The bucket method's start is a place in its own tree, so the plain method gives the answer.
    job.report(best, fpsample.fps_sampling(job.items[0], compared, start_idx=0))


if __name__ == "__main__":
    main()
