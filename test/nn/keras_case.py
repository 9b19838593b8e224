"""A Keras layer with inputs to try it on. Each file in cases/ has a dictionary CASES of these, by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np


def call_plainly(layer: Any, inputs: Sequence[Any], training: bool) -> Any:
    return layer(*inputs, training=training)


@dataclass(frozen=True)
class Case:
    layer: Any
    inputs: Sequence[tuple[int, ...] | np.ndarray[Any, Any]]
    """Each is an array, or a shape to fill with random numbers."""
    call: Callable[[Any, Sequence[Any], bool], Any] = call_plainly
    """From the layer, the inputs and whether it is training, to one output or a list."""
    rename: Callable[[str], str] = lambda path: path
    """From Keras's path below the layer, such as "lstm_cell.kernel", to ours."""
