"""Scatters, one element at a time, since PyTorch leaves the winner among repeated indices open."""

import torch


def places(x: torch.Tensor) -> torch.Tensor:
    return torch.arange(x.numel()).reshape(x.shape)


def write(x: torch.Tensor, where: torch.Tensor, updates: torch.Tensor, *, add: bool = False) -> torch.Tensor:
    elements = list(x.reshape(-1))
    for place, update in zip(where.reshape(-1).tolist(), updates.expand(where.shape).reshape(-1), strict=True):
        elements[place] = elements[place] + update if add else update
    return torch.stack(elements).reshape(x.shape)


def pick_nd(x: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
    if indices.shape[-1] == 0:
        return x.expand(*indices.shape[:-1], *x.shape)
    return x[indices.unbind(-1)]
