"""PyTorch's unique gives neither first occurrences nor a gradient."""

import torch


def unique_all(x: torch.Tensor) -> tuple[torch.Tensor, ...]:
    _, inverse, counts = x.detach().unique(return_inverse=True, return_counts=True)
    groups = inverse.flatten().tolist()
    indices = torch.tensor([groups.index(group) for group in range(len(counts))], dtype=torch.int64)
    return x.flatten()[indices], indices, inverse, counts
