"""PyTorch spellings for rows/dropout.cpp. PyTorch draws other masks, so these are worked out from Philox 4x32-10."""

import math

import torch

WORD = 2**32


def philox(key: int, counter: int) -> list[int]:
    words = [counter, 0, 0, 0]
    for step in range(10):
        first_high, first_low = divmod(0xD2511F53 * words[0], WORD)
        second_high, second_low = divmod(0xCD9E8D57 * words[2], WORD)
        keys = (key + step * 0x9E3779B9) % WORD, step * 0xBB67AE85 % WORD
        words = [second_high ^ words[1] ^ keys[0], second_low, first_high ^ words[3] ^ keys[1], first_low]
    return words


def dropout(x: torch.Tensor, rate: float, seed: int, noise_shape: tuple[int, ...] | None = None) -> torch.Tensor:
    shape = x.shape if noise_shape is None else noise_shape
    noise = torch.tensor([(philox(seed, i // 4)[i % 4] >> 8) / 2**24 for i in range(math.prod(shape))])
    return x * (noise.reshape(shape) >= rate) / (1 - rate)
