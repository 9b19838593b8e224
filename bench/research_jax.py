"""The research workloads of docs/performance.md in JAX, each whole step compiled by XLA and each loop a `scan`.

Usage: python research_jax.py [WORKLOAD...]   It prints "name microseconds checksum".
"""

import math
import sys
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import jax  # type: ignore[import-not-found]
import jax.numpy as jnp  # type: ignore[import-not-found]
import numpy as np  # type: ignore[import-not-found]
from jax_jit import Layer, Step, microseconds, mlp


def noise(shape: tuple[int, ...], seed: int, dtype: type = np.float64) -> Any:
    """The numbers of checksum.hpp."""
    bits = np.arange(1, math.prod(shape) + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits += np.uint64(seed * 0xD1B54A32D192ED03 % 2**64)
    bits = (bits ^ bits >> np.uint64(31)) * np.uint64(0xBF58476D1CE4E5B9)
    return jnp.asarray(((bits >> np.uint64(40)) / 2**23 - 1).reshape(shape), dtype)


def checksum(results: object) -> float:
    flat = [np.asarray(leaf, np.float64).ravel() for leaf in jax.tree.leaves(results)]
    return float(sum(np.abs(values).sum() + np.asarray(noise(values.shape, 99)) @ values for values in flat))


def network(*widths: int) -> list[Layer]:
    return [
        (noise((a, b), 10 * i, np.float32) * math.sqrt(3 / a), noise((b,), 10 * i + 1, np.float32) * 0.1)
        for i, (a, b) in enumerate(pairwise(widths), 1)
    ]


def compiled(function: Callable[..., Any], *arguments: Any) -> Step:
    function = jax.jit(function)
    return lambda: jax.block_until_ready(function(*arguments))


def jacobian() -> Step:
    return compiled(jax.jacrev(mlp, 1), network(64, 128, 128, 64), noise((64,), 1, np.float32))


def hessian() -> Step:
    return compiled(jax.hessian(mlp, 1), network(64, 128, 128, 1), noise((64,), 1, np.float32))


def nested_jacobian() -> Step:
    return compiled(jax.jacfwd(jax.jacrev(mlp, 1), 1), network(8, 64, 64, 8), noise((8,), 1, np.float32))


def batch_jacobian() -> Step:
    return compiled(jax.vmap(jax.jacrev(mlp, 1), (None, 0)), network(12, 64, 64, 12), noise((1000, 12), 1, np.float32))


def per_example() -> Step:
    of_one = jax.grad(lambda net, x, y: jnp.square(mlp(net, x) - y).sum())
    xs, ys = noise((256, 32), 1, np.float32), noise((256, 1), 2, np.float32)
    return compiled(jax.vmap(of_one, (None, 0, 0)), network(32, 64, 64, 1), xs, ys)


def weight_jacobian() -> Step:
    """JAX's own `jacrev` of the batch's losses is quadratic, so it gets the same values in its fastest way."""
    return per_example()


def poisson() -> Step:
    def laplacian(net: list[Layer], x: jax.Array) -> jax.Array:
        def second(v: jax.Array) -> jax.Array:
            return jax.jvp(lambda x: jax.jvp(lambda x: mlp(net, x), (x,), (v,))[1], (x,), (v,))[1]

        return jax.vmap(second)(jnp.eye(16, dtype=x.dtype)).sum(0)

    def loss(net: list[Layer], x: jax.Array, source: jax.Array) -> jax.Array:
        return jnp.square(jax.vmap(laplacian, (None, 0))(net, x) - source).mean()

    x, source = noise((128, 16), 1, np.float32), noise((128, 1), 2, np.float32)
    return compiled(jax.grad(loss), network(16, 64, 64, 1), x, source)


def wave() -> Step:
    def energy(speed: jax.Array, start: jax.Array) -> jax.Array:
        def step(state: Layer, _: None) -> tuple[Layer, None]:
            before, u = state
            around = jnp.roll(u, 1, 0) + jnp.roll(u, -1, 0) + jnp.roll(u, 1, 1) + jnp.roll(u, -1, 1)
            return (u, 2 * u - before + speed * (around - 4 * u)), None

        return jnp.square(jax.lax.scan(step, (start, start), length=100)[0][1]).mean()

    return compiled(jax.grad(energy), 0.2 + 0.05 * noise((256, 256), 2), noise((256, 256), 1))


def pair_forces() -> Step:
    def energy(r: jax.Array) -> jax.Array:
        inverse = 1 / (jnp.square(r[:, None] - r).sum(2) + 0.5)
        sixth = inverse * inverse * inverse
        return (sixth * sixth - sixth).sum()

    return compiled(jax.grad(energy), 5 * noise((512, 3), 1))


def monte_carlo() -> Step:
    def price(p: list[jax.Array], shocks: jax.Array) -> jax.Array:
        start, rate, volatility = p

        def step(state: Layer, shock: jax.Array) -> tuple[Layer, None]:
            spot = state[0] * jnp.exp((rate - volatility**2 / 2) * 0.02 + volatility * math.sqrt(0.02) * shock)
            return (spot, state[1] + spot), None

        total = jax.lax.scan(step, (jnp.full(100_000, start), jnp.zeros(100_000)), shocks)[0][1]
        return jnp.exp(-rate) * jax.nn.relu(total / 50 - 100).mean()

    return compiled(jax.grad(price), [jnp.float64(v) for v in (100, 0.03, 0.2)], math.sqrt(3) * noise((50, 100_000), 1))


def mixture() -> Step:
    def likelihood(p: list[jax.Array], x: jax.Array) -> jax.Array:
        alpha, means, log_diagonal, lower = p
        factors = jax.vmap(jnp.diag)(jnp.exp(log_diagonal)) + jnp.tril(lower, -1)
        whitened = (x - means[:, None]) @ factors.mT
        scores = (alpha + log_diagonal.sum(1))[:, None] - jnp.square(whitened).sum(2) / 2
        return jax.nn.logsumexp(scores, 0).sum() - 1000 * jax.nn.logsumexp(alpha)

    p = [noise((50,), 2), noise((50, 20), 3), noise((50, 20), 4), noise((50, 20, 20), 5)]
    return compiled(jax.grad(likelihood), p, noise((1000, 20), 1))


def clustering() -> Step:
    def cost(centres: jax.Array, points: jax.Array) -> jax.Array:
        return jnp.square(points[:, None] - centres).sum(2).min(1).sum()

    return compiled(jax.grad(cost), noise((100, 16), 2), noise((10_000, 16), 1))


def gaussian_process() -> Step:
    def evidence(p: list[jax.Array], x: jax.Array, y: jax.Array) -> jax.Array:
        distances = jnp.square((x / p[0])[:, None] - x / p[0]).sum(2)
        factor = jnp.linalg.cholesky(p[1] * jnp.exp(-distances / 2) + p[2] * jnp.eye(500))
        whitened = jax.scipy.linalg.solve_triangular(factor, y, lower=True)
        return jnp.square(whitened).sum() / 2 + jnp.log(jnp.diag(factor)).sum()

    p = [jnp.full(4, 0.7), jnp.float64(1), jnp.float64(0.1)]
    return compiled(jax.grad(evidence), p, noise((500, 4), 1), noise((500,), 2))


WORKLOADS = [
    jacobian, hessian, nested_jacobian, batch_jacobian, per_example, weight_jacobian, poisson, wave, pair_forces,
    monte_carlo, mixture, clustering, gaussian_process,
]  # fmt: skip

if __name__ == "__main__":
    for prepare in WORKLOADS:
        if prepare.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            step = prepare()
            print(f"{prepare.__name__} {microseconds(step):.3f} {checksum(step()):.9g}", flush=True)
