"""PyTorch's spellings for rows/special.cpp."""

import torch


def digamma(x: torch.Tensor) -> torch.Tensor:
    """By the recurrence from x + 40, since PyTorch's slope of digamma has only nine digits at small arguments."""
    return torch.digamma(x + 40) - sum(1 / (x + k) for k in range(40))
