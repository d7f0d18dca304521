"""Loads the compiled operators."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import cast

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

_built_for = Path(__file__).with_name("built_for.txt").read_text().strip()
if _built_for != str(torch.__version__):
    raise ImportError(f"ragged3d_torch was built for PyTorch {_built_for}, not {torch.__version__}. Install it again.")
_eager = import_module(".operators", __package__).eager


def _callable(name: str) -> Callable[..., object]:
    traceable = getattr(torch.ops.ragged3d, name).default
    eager = _eager(traceable)
    return lambda *arguments: traceable(*arguments) if is_dynamo_compiling() else eager(*arguments)


def operator(name: str) -> Callable[..., Tensor]:
    return cast(Callable[..., Tensor], _callable(name))


def tuple_operator(name: str) -> Callable[..., tuple[Tensor, ...]]:
    return cast(Callable[..., tuple[Tensor, ...]], _callable(name))


def needs_grad(tensor: Tensor) -> bool:
    """A tangent counts too: the operators that have a gradient refuse it, where the others would drop it."""
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:  # type: ignore[no-untyped-call, unused-ignore]
        return True
    return tensor.requires_grad and torch.is_grad_enabled()


def as_points(tensor: Tensor) -> Tensor:
    """What autocast makes of points, for an operator that would take them for features."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()
