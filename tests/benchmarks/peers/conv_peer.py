"""The cases and the made-up values of timed_layers.hpp, for the peers that use PyTorch."""

import math
from collections.abc import Callable
from enum import IntEnum

import numpy as np
import torch
from python_peer import Job
from torch import Tensor


class Step(IntEnum):
    FORWARD = 0
    WITH_MAP = 1
    TRANSPOSED = 2
    TRAINING = 3
    FILTER_GRADIENT = 4


class ConvJob(Job):
    def __init__(self) -> None:
        super().__init__()
        step, kind, self.in_channels, self.out_channels, self.kernel, self.stride = map(int, self.parameters)
        self.step = Step(step)
        self.dtype = (torch.float32, torch.float32, torch.float16, torch.bfloat16)[kind]
        self.allows_tf32 = kind == 1
        torch.set_num_threads(self.threads)

    def load(self, name: str) -> Tensor:
        return torch.from_numpy(np.load(self.folder / f"{name}.npy")).to(self.device)

    def made_up(self, *shape: int) -> Tensor:
        mixed = torch.arange(math.prod(shape), device=self.device) * 0x1E3779B1 & 0xFFFFFFFF
        bits = ((mixed ^ mixed >> 15) * 0x45EBCA6B & 0xFFFFFFFF) >> 22
        return (bits / 512 - 1).to(self.dtype).reshape(shape)

    def filters(self) -> Tensor:
        return self.made_up(self.kernel**3, self.in_channels, self.out_channels) / 16

    def time(self, call: Callable[[], object]) -> float:
        def call_and_wait() -> None:
            call()
            if self.device == "cuda":
                torch.cuda.synchronize()

        return self.median_ms(call_and_wait)

    def report_squares(self, milliseconds: float, result: Tensor) -> None:
        self.report(milliseconds, [result.double().square().sum().item()])
