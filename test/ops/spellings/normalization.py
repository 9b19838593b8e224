"""PyTorch spellings for rows/normalization.cpp."""

import torch


def batch_norm_training(
    x: torch.Tensor, scale: torch.Tensor, offset: torch.Tensor, axis: int, epsilon: float
) -> list[torch.Tensor]:
    channels_second = x.movedim(axis, 1)
    output = torch.nn.functional.batch_norm(channels_second, None, None, scale, offset, training=True, eps=epsilon)
    variance, mean = torch.var_mean(channels_second, [0, *range(2, x.ndim)], correction=0)
    return [output.movedim(1, axis), mean, variance]
