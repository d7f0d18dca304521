"""Loads the compiled operators."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor

_folder = Path(__file__).parent
_built_for = (_folder / "built_for.txt").read_text().strip()
if _built_for != str(torch.__version__):
    raise ImportError(f"ragged3d_torch was built for PyTorch {_built_for}, not {torch.__version__}. Install it again.")
torch.ops.load_library(_folder / "operators.so")  # type: ignore[no-untyped-call, unused-ignore]


def operator(name: str) -> Callable[..., Tensor]:
    return getattr(torch.ops.ragged3d, name).default  # type: ignore[no-any-return]


def tuple_operator(name: str) -> Callable[..., tuple[Tensor, ...]]:
    return getattr(torch.ops.ragged3d, name).default  # type: ignore[no-any-return]


def needs_grad(tensor: Tensor) -> bool:
    return tensor.requires_grad and torch.is_grad_enabled()
