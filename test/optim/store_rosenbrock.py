"""Stores where PyTorch's L-BFGS ends on Rosenbrock's function in rosenbrock.csv, for lbfgs.cpp.

A row is the number of dimensions, the evaluations made, the last loss, and the point, padded with zeros.
"""

from pathlib import Path

import torch

DIMENSIONS = (2, 5, 10, 30)


def rosenbrock(x: torch.Tensor) -> torch.Tensor:
    return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()


def solve(dimensions: int) -> list[float]:
    x = torch.tensor([(-1.2, 1.0)[i % 2] for i in range(dimensions)], dtype=torch.float64, requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [x], max_iter=1000, history_size=10, tolerance_change=0, line_search_fn="strong_wolfe"
    )
    evaluations = 0

    def closure() -> torch.Tensor:
        nonlocal evaluations
        evaluations += 1
        optimizer.zero_grad()
        loss = rosenbrock(x)
        loss.backward()
        return loss

    optimizer.step(closure)
    return [dimensions, evaluations, rosenbrock(x).item(), *x.tolist(), *[0] * (max(DIMENSIONS) - dimensions)]


if __name__ == "__main__":
    rows = [",".join(map(str, solve(dimensions))) + "\n" for dimensions in DIMENSIONS]
    Path(__file__).with_name("rosenbrock.csv").write_text("".join(rows))
