"""What a file in examples/ uses to list small TensorFlow functions and their inputs."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Function = Callable[..., Any]

_generator = np.random.default_rng(0)


def reseed(name: str) -> None:
    """Makes the arrays that follow depend on `name` alone."""
    _generator.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state


def _shortened(values: ArrayLike, dtype: DTypeLike) -> Array:
    """`values` to four digits, which keeps the stored files small."""
    return np.array([float(f"{value:.4g}") for value in np.ravel(values)]).reshape(np.shape(values)).astype(dtype)


def normal(*shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Standard normal numbers."""
    return _shortened(_generator.standard_normal(shape), dtype)


def uniform(low: float, high: float, *shape: int, dtype: DTypeLike = np.float32) -> Array:
    """Numbers between `low` and `high`."""
    return _shortened(_generator.uniform(low, high, shape), dtype)


def integers(low: int, high: int, *shape: int, dtype: DTypeLike = np.int32) -> Array:
    """Integers from `low` up to, but not including, `high`."""
    return np.asarray(_generator.integers(low, high, shape)).astype(dtype)


@dataclass(frozen=True)
class Example:
    name: str
    function: Function
    inputs: Sequence[Any]
    gradient: bool
    forward: bool
    variables: Sequence[Any]
    free_axes: int | None
    calls: int
    reference: Function | None


class Examples:
    """The examples of one family, each of which becomes a signature of its SavedModel."""

    def __init__(self) -> None:
        self.by_name: dict[str, Example] = {}

    def add(
        self,
        name: str,
        function: Function,
        *inputs: Any,
        gradient: bool = True,
        forward: bool = True,
        variables: Sequence[Any] = (),
        free_shape: bool = False,
        free_axes: int = 0,
        calls: int = 1,
        reference: Function | None = None,
    ) -> None:
        """Adds `function`, which returns a real tensor or a nest of them, to be checked at `inputs`.

        It is traced without AutoGraph: wrap it in `tf.function` to have Python's `if` and `for` converted.

        gradient: whether to check the gradient, by each floating input, of a weighted sum of the floating outputs.
        forward: whether to check forward mode against that gradient.
        variables: the variables and other resources that it uses.
        free_shape: whether to trace it with unknown lengths.
        free_axes: how many leading axes to trace with unknown lengths, if not all.
        calls: how often to call it. The last call is checked, so that a change of state shows.
        reference: an equivalent function to give the expected values, if TensorFlow cannot run this one on a CPU.
        """
        key = re.sub(r"\W+", "_", name)
        if key in self.by_name:
            raise ValueError(f"two examples are named {key}")
        free = None if free_shape else free_axes
        self.by_name[key] = Example(key, function, inputs, gradient, forward, variables, free, calls, reference)
        # Adding an example then changes the inputs of no other but the next.
        reseed(key)
