"""PyTorch's running sums and products have no exclusive form."""

from collections.abc import Callable

import torch


def exclusive(accumulate: Callable[[torch.Tensor, int], torch.Tensor], x: torch.Tensor, axis: int) -> torch.Tensor:
    shape = [*x.shape[:axis], 1, *x.shape[axis + 1 :]]
    start = x.new_full(shape, 1 if accumulate is torch.cumprod else 0)
    return accumulate(torch.cat([start, x], axis), axis).narrow(axis, 0, x.shape[axis])
