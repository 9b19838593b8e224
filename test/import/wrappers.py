"""Turns a function of tensors into related ones, for the examples of ops on images."""

import tensorflow as tf
from harness import Function


def taped(function: Function) -> Function:
    """The gradients, by each argument, of half the sum of the squares of what `function` returns."""

    def gradients(*inputs: tf.Tensor) -> list[tf.Tensor]:
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = function(*inputs)
        return tape.gradient(outputs, list(inputs), outputs)

    return gradients


def channels_first(function: Function) -> Function:
    """A function of images whose channels come last, for those whose channels come first."""

    def moved(x: tf.Tensor, *others: tf.Tensor) -> tf.Tensor:
        last = len(x.shape) - 1
        y = function(tf.transpose(x, [0, *range(2, last + 1), 1]), *others)
        return tf.transpose(y, [0, last, *range(1, last)])

    return moved
