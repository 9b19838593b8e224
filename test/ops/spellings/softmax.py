"""PyTorch spellings for rows/softmax.cpp."""

import torch


def sparsemax(x: torch.Tensor, axis: int) -> torch.Tensor:
    """The threshold is the largest of (the sum of the k largest elements - 1) / k."""
    if x.numel() == 0:
        return x.clone()
    rows = x.movedim(axis, -1)
    candidates = (rows.sort(descending=True).values.cumsum(-1) - 1) / torch.arange(1, rows.shape[-1] + 1)
    return (rows - candidates.amax(-1, keepdim=True)).relu().movedim(-1, axis)
