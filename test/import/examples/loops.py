"""Loops and conditionals, whose results and saved gradients go through lists and optionals."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from harness import Examples, normal

examples = Examples()


def gradient_of(function: Callable[..., tf.Tensor]) -> Callable[..., tf.Tensor]:
    """The gradient by the first input, taken by a tape inside the saved function."""

    def gradient(x: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x, *others)
        return tape.gradient(y, x)

    return gradient


def loop(x: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.while_loop(lambda i, _: i < count, lambda i, y: (i + 1, tf.sin(y) * x), (0, x))[1]


def branch(x: tf.Tensor) -> tf.Tensor:
    return tf.cond(x[0] > 0, lambda: tf.sin(x) * x, lambda: tf.exp(x * x))


def nested(x: tf.Tensor) -> tf.Tensor:
    return tf.while_loop(lambda i, _: i < 2, lambda i, y: (i + 1, -branch(loop(y, i + 1))), (0, x))[1]


def scan(x: tf.Tensor) -> tf.Tensor:
    return tf.scan(lambda state, row: tf.tanh(state * row), x, reverse=True)


def switch(x: tf.Tensor, index: tf.Tensor) -> tf.Tensor:
    return tf.switch_case(index, [lambda: x * x, lambda: tf.sin(x) * x], default=lambda: -x)


def jacobian_of_loop(x: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = loop(x, tf.constant(2))
    return tape.jacobian(y, x)


examples.add("while_loop", lambda x, n: [loop(x, n), loop(x, n - 3)], normal(2), np.int32(3))
examples.add("cond", lambda x: [branch(x), branch(-x)], normal(2))
examples.add("switch_case", lambda x, i: [switch(x, i), switch(x, i - 2)], normal(2), np.int32(1))
examples.add("map_fn", lambda x: tf.map_fn(lambda row: row * row[0], x), normal(3, 2), free_shape=True)
examples.add("scan", scan, normal(3, 2), free_shape=True)
examples.add("vectorized_map", lambda x: tf.vectorized_map(lambda row: row[::-1] * row[0], x), normal(3, 2))
examples.add("gradient_of_loop", gradient_of(loop), normal(2), np.int32(3))
examples.add("gradient_of_cond", gradient_of(branch), normal(2))
examples.add("gradient_of_scan", gradient_of(scan), normal(3, 2), gradient=False)
examples.add("gradient_of_nested", gradient_of(nested), normal(2), gradient=False)
examples.add("vectorized_scan", lambda x: tf.vectorized_map(scan, x), normal(2, 3), gradient=False)
examples.add("jacobian_of_loop", jacobian_of_loop, normal(2), gradient=False)
