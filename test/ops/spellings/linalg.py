"""PyTorch's linear algebra, with tapegrad's conventions for signs and symmetry."""

import torch


def spread(a: torch.Tensor) -> torch.Tensor:
    """The same as `spread` in rows/linalg.cpp."""
    rows, columns = a.shape[-2:]
    return a / 4 + torch.eye(rows, columns) * torch.arange(2, columns + 2)


def symmetric(a: torch.Tensor) -> torch.Tensor:
    return (a + a.mT) / 2


def leading_signs(vectors: torch.Tensor) -> torch.Tensor:
    if vectors.numel() == 0:
        return torch.ones(1, 1)
    magnitudes = vectors.detach().abs()
    close = magnitudes >= 0.99 * magnitudes.amax(-2, keepdim=True)
    return vectors.detach().gather(-2, close.int().argmax(-2, keepdim=True)).sign()


def solve(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return torch.linalg.inv(a) @ b


def qr(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    q, r = torch.linalg.qr(a)
    signs = r.detach().diagonal(0, -2, -1).sign().unsqueeze(-1)
    return q * signs.mT, r * signs


def eigh(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    values, vectors = torch.linalg.eigh(symmetric(a))
    return values, vectors * leading_signs(vectors)


def svd(a: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    u, s, vh = torch.linalg.svd(a, full_matrices=False)
    signs = leading_signs(u)
    return u * signs, s, vh * signs.mT
