"""PyTorch's resampling with channels last."""

import torch
import torch.nn.functional as functional


def interpolate(x: torch.Tensor, size: list[int], mode: str, align_corners: bool | None = None) -> torch.Tensor:
    resized = functional.interpolate(x.movedim(-1, 1).double(), size, mode=mode, align_corners=align_corners)
    return resized.movedim(1, -1).to(x.dtype)


def sample(x: torch.Tensor, rows: torch.Tensor, columns: torch.Tensor, mode: str) -> torch.Tensor:
    """Reads images at given coordinates, for the alignments that `interpolate` lacks."""
    axes = (2 * columns / (x.shape[2] - 1) - 1, 2 * rows / (x.shape[1] - 1) - 1)
    grid = torch.stack(torch.meshgrid(*axes, indexing="xy"), -1).expand(len(x), -1, -1, -1)
    return functional.grid_sample(x.movedim(-1, 1), grid, mode, "border", align_corners=True).movedim(1, -1)
