"""PyTorch spellings for rows/attention.cpp."""

import runpy
from pathlib import Path

import torch

dropout = runpy.run_path(str(Path(__file__).with_name("dropout.py")))["dropout"]
attention = torch.nn.functional.scaled_dot_product_attention


def attention_with_dropout(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, rate: float, seed: int) -> torch.Tensor:
    weights: torch.Tensor = dropout((q @ k.mT / q.shape[-1] ** 0.5).softmax(-1), rate, seed)
    return weights @ v
