"""Functions with a tf.custom_gradient. Each rule differs from the true derivative, so that ignoring it shows."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal

Tensor = tf.Tensor
WithRule = tuple[Any, Callable[..., Any]]

examples = Examples()
scale = tf.Variable(normal(3), name="scale")
frozen = tf.Variable(normal(3), name="frozen", trainable=False)
outside = tf.constant(normal(3))


@tf.custom_gradient
def rounded(x: Tensor) -> WithRule:
    return tf.round(x), lambda upstream: upstream


@tf.custom_gradient
def clipping(x: Tensor) -> WithRule:
    return tf.identity(x), lambda upstream: tf.clip_by_value(upstream, -0.5, 0.5)


@tf.custom_gradient
def by_input(x: Tensor) -> WithRule:
    return tf.sin(x), lambda upstream: upstream * x


@tf.custom_gradient
def by_intermediate(x: Tensor) -> WithRule:
    inner = tf.exp(x)
    y = tf.math.log1p(inner)
    return y, lambda upstream: upstream * (inner + y)


def by_constants(x: Tensor) -> Tensor:
    @tf.custom_gradient
    def inner(x: Tensor) -> WithRule:
        local = tf.constant([1.0, 2.0, 3.0])
        return x * local + outside, lambda upstream: upstream * (local + outside)

    return inner(x)


def by_outer_value(x: Tensor, y: Tensor) -> Tensor:
    outer = tf.cos(y)

    @tf.custom_gradient
    def inner(x: Tensor) -> WithRule:
        return tf.square(x), lambda upstream: upstream * outer

    return inner(x) + y


@tf.custom_gradient
def by_variable(x: Tensor) -> WithRule:
    weight = scale.read_value()

    def rule(upstream: Tensor, variables: list[tf.Variable]) -> tuple[Tensor, list[Tensor]]:
        return upstream * weight * 2, [tf.reduce_sum(upstream * x, 0) * 3 for _ in variables]

    return x * weight, rule


@tf.custom_gradient
def by_frozen_variable(x: Tensor) -> WithRule:
    weight = frozen.read_value()
    return x + weight, lambda upstream: upstream * weight


@tf.custom_gradient
def two_outputs(x: Tensor, y: Tensor) -> WithRule:
    return (x + y, x * y), lambda first, second: (first * 2 + second, first * x - second * y)


@tf.custom_gradient
def with_none(x: Tensor, y: Tensor, count: Tensor) -> WithRule:
    factor = tf.cast(count, x.dtype)
    return x * y * factor, lambda upstream: (None, upstream * factor, None)


@tf.custom_gradient
def with_integer_output(x: Tensor) -> WithRule:
    return (tf.argmax(x, 1), tf.reduce_max(x, 1)), lambda _, upstream: upstream[:, None] * tf.nn.softmax(x)


@tf.custom_gradient
def around_another(x: Tensor) -> WithRule:
    y = by_input(x)
    return y, lambda upstream: by_input(upstream) * y


@tf.custom_gradient
def with_branching_rule(x: Tensor) -> WithRule:
    return tf.tanh(x), lambda upstream: tf.cond(tf.reduce_sum(x) > 0, lambda: upstream * 2, lambda: upstream * x)


def in_loop(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    return lambda x: tf.while_loop(lambda step, _: step < 3, lambda step, y: (step + 1, function(y) + x), (0, x))[1]


def in_branches(function: Callable[[Tensor], Tensor]) -> Callable[[Tensor], list[Tensor]]:
    def branch(x: Tensor) -> Tensor:
        return tf.cond(tf.reduce_sum(x) > 0, lambda: function(x), lambda: function(2 * x))

    return lambda x: [branch(x), branch(-x)]


def under_tape(x: Tensor) -> Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = tf.square(by_input(x))
    return tape.gradient(y, x)


shared = tf.function(by_intermediate)

examples.add("straight_through", lambda x: tf.square(rounded(x * 3)), normal(2, 3))
examples.add("clipped_cotangent", lambda x: tf.square(clipping(x)), normal(2, 3), forward=False)
examples.add("captures_input", by_input, normal(2, 3), free_shape=True)
examples.add("captures_intermediates", by_intermediate, normal(2, 3, dtype=np.float64))
examples.add("captures_constants", by_constants, normal(2, 3))
examples.add("captures_outer_value", by_outer_value, normal(2, 3), normal(2, 3))
examples.add("captures_variable", by_variable, normal(2, 3))
examples.add("captures_frozen_variable", by_frozen_variable, normal(2, 3))
examples.add("two_outputs", two_outputs, normal(2, 3), normal(2, 3))
examples.add("unused_output", lambda x, y: two_outputs(x, y)[1], normal(2, 3), normal(2, 3))
examples.add("none_gradients", with_none, normal(2, 3), normal(2, 3), integers(1, 4, 3))
examples.add("integer_output", with_integer_output, normal(2, 3))
examples.add("around_another", around_another, normal(2, 3), forward=False)
examples.add("branching_rule", lambda x: with_branching_rule(x) * with_branching_rule(-x), normal(2, 3))
examples.add("beside_the_same_ops", lambda x: by_input(x) + 2 * tf.sin(x), normal(2, 3))
examples.add("in_function_called_twice", lambda x: shared(shared(x) - 1), normal(2, 3))
examples.add("in_branches", in_branches(rounded), normal(2, 3))
examples.add("in_loop", in_loop(rounded), normal(2, 3))
# TensorFlow fails to differentiate these after loading them, so it gives their results before saving.
for name, nested in {"captures_in_branches": in_branches(by_input), "captures_in_loop": in_loop(by_input)}.items():
    examples.add(name, nested, normal(2, 3), reference=nested)
examples.add("under_tape", under_tape, normal(2, 3))
examples.add("swish", lambda x: [tf.nn.silu(x), tf.nn.silu(x, beta=1.5)], normal(2, 3))
examples.add("recompute_grad", tf.recompute_grad(lambda x, y: tf.tanh(x * y)), normal(2, 3), normal(3))
examples.add("grad_pass_through", tf.grad_pass_through(tf.sign), normal(2, 3))
