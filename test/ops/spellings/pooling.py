"""PyTorch's pooling with channels last, and with TensorFlow's padding."""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as functional

Padding = str | Sequence[tuple[int, int]]


def padded(x: torch.Tensor, window: list[int], stride: list[int], padding: Padding, value: float) -> torch.Tensor:
    if padding == "same":
        totals = [max(k - (n % s or s), 0) for n, k, s in zip(x.shape[1:-1], window, stride, strict=True)]
        padding = [(total // 2, total - total // 2) for total in totals]
    return functional.pad(x.movedim(-1, 1), [amount for pair in reversed(padding) for amount in pair], value=value)


def max_pool(x: torch.Tensor, window: list[int], stride: list[int], padding: Padding = ()) -> torch.Tensor:
    pool = getattr(functional, f"max_pool{len(window)}d")
    return pool(padded(x, window, stride, padding, -math.inf), window, stride).movedim(1, -1)


def avg_pool(x: torch.Tensor, window: list[int], stride: list[int], padding: Padding = ()) -> torch.Tensor:
    pool = getattr(functional, f"avg_pool{len(window)}d")
    values = pool(padded(x, window, stride, padding, 0), window, stride)
    inside = pool(padded(torch.ones_like(x), window, stride, padding, 0), window, stride)
    return (values / inside).movedim(1, -1)
