"""PyTorch's Fourier transforms, on real and imaginary parts."""

import torch


def parts(spectrum: torch.Tensor) -> torch.Tensor:
    return torch.cat([spectrum.real.reshape(-1), spectrum.imag.reshape(-1)])
