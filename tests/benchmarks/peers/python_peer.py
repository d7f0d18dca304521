"""What a script needs to time a peer. ragged3d-benchmark runs it as: SCRIPT FOLDER THREADS REPEATS DEVICE."""

import statistics
import sys
import time
from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np


class Job:
    def __init__(self) -> None:
        self.folder = Path(sys.argv[1])
        self.threads, self.repeats = map(int, sys.argv[2:4])
        self.device = sys.argv[4]
        points = np.load(self.folder / "points.npy")
        self.items = [points[begin:end] for begin, end in pairwise(np.load(self.folder / "splits.npy"))]
        self.parameters: list[float] = np.load(self.folder / "parameters.npy").tolist()

    def median_ms(self, call: Callable[[], object]) -> float:
        """After one call to warm up."""
        times = []
        for _ in range(self.repeats + 1):
            start = time.perf_counter()
            call()
            times.append(1e3 * (time.perf_counter() - start))
        return statistics.median(times[1:])

    def report(self, milliseconds: float, answer: Iterable[float]) -> None:
        np.save(self.folder / "result.npy", np.array([milliseconds, *answer], dtype=np.float64))
