"""PyTorch's convolutions with channels last, and with TensorFlow's padding."""

from collections.abc import Sequence

import torch
import torch.nn.functional as functional

PerAxis = int | Sequence[int]
Padding = str | Sequence[tuple[int, int]]


def each(value: PerAxis, rank: int) -> list[int]:
    return [value] * rank if isinstance(value, int) else list(value)


def sides(padding: Padding, lengths: Sequence[int], spans: list[int], strides: list[int]) -> list[tuple[int, int]]:
    if not isinstance(padding, str):
        return list(padding)
    if padding == "valid":
        return [(0, 0)] * len(lengths)
    totals = [max(span - (n % s or s), 0) for n, span, s in zip(lengths, spans, strides, strict=True)]
    return [(total // 2, total - total // 2) for total in totals]


def spans_of(kernel: torch.Tensor, dilation: PerAxis) -> list[int]:
    return [(k - 1) * d + 1 for k, d in zip(kernel.shape[:-2], each(dilation, kernel.ndim - 2), strict=True)]


def weight_of(kernel: torch.Tensor) -> torch.Tensor:
    return kernel.movedim((-1, -2), (0, 1)).contiguous()


def conv(
    x: torch.Tensor,
    kernel: torch.Tensor,
    stride: PerAxis = 1,
    padding: Padding = "valid",
    dilation: PerAxis = 1,
    groups: int = 1,
) -> torch.Tensor:
    rank = x.ndim - 2
    pairs = sides(padding, x.shape[1:-1], spans_of(kernel, dilation), each(stride, rank))
    padded = functional.pad(x.movedim(-1, 1), [amount for pair in reversed(pairs) for amount in pair])
    convolve = getattr(functional, f"conv{rank}d")
    return convolve(padded, weight_of(kernel), None, stride, 0, dilation, groups).movedim(1, -1)


def conv_transpose(
    x: torch.Tensor,
    kernel: torch.Tensor,
    stride: PerAxis = 1,
    padding: Padding = "valid",
    dilation: PerAxis = 1,
    groups: int = 1,
    size: Sequence[int] = (),
) -> torch.Tensor:
    rank = x.ndim - 2
    strides = each(stride, rank)
    transposed = getattr(functional, f"conv_transpose{rank}d")
    whole = transposed(x.movedim(-1, 1), weight_of(kernel), None, stride, 0, 0, groups, dilation)
    stretched = [n * s for n, s in zip(x.shape[1:-1], strides, strict=True)]
    pairs = sides(padding, size or stretched, spans_of(kernel, dilation), strides)
    cropped = [n - sum(pair) for n, pair in zip(whole.shape[2:], pairs, strict=True)]
    lengths = size or (stretched if padding == "same" else cropped)
    for axis, (length, (before, _)) in enumerate(zip(lengths, pairs, strict=True)):
        extended = functional.pad(whole, [0, 0] * (rank - 1 - axis) + [0, length])
        whole = extended.narrow(axis + 2, before, length)
    return whole.movedim(1, -1)
