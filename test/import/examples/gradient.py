"""Functions that differentiate inside, so that their graphs hold TensorFlow's gradient ops."""

from collections.abc import Callable

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal, uniform

Tensor = tf.Tensor
Function = Callable[[Tensor], Tensor]

examples = Examples()
first, bias, second = (tf.Variable(normal(*shape) / 2) for shape in [(3, 4), (4,), (4, 2)])


def derivative(function: Function) -> Function:
    """The gradient of the sum of `function`."""

    def gradient(x: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = function(x)
        return tf.convert_to_tensor(tape.gradient(y, x))

    return gradient


def pulled_back(*functions: Function) -> Callable[[Tensor, Tensor], list[Tensor]]:
    return lambda x, weights: [tf.gradients(function(x), x, weights)[0] for function in functions]


def network(x: Tensor, activation: Function = tf.tanh) -> Tensor:
    return activation(tf.nn.bias_add(x @ first, bias)) @ second


def energy(positions: Tensor, pairs: Tensor) -> Tensor:
    distances = tf.norm(tf.gather(positions, pairs) - tf.gather(positions, (pairs + 1) % 4), axis=-1)
    features = tf.exp(-tf.square(distances[:, None] - [0.5, 1.0, 2.0]))
    return tf.reduce_sum(network(features, tf.nn.softplus)) + tf.reduce_mean(tf.math.reciprocal(distances))


def energy_and_forces(positions: Tensor, pairs: Tensor) -> list[Tensor]:
    return [energy(positions, pairs), -derivative(lambda moved: energy(moved, pairs))(positions)]


def burgers_residual(t: Tensor, x: Tensor) -> Tensor:
    def u(t: Tensor, x: Tensor) -> Tensor:
        return network(tf.concat([t, x, tf.sin(x)], 1))[:, :1]

    slope = derivative(lambda x: u(t, x))
    return derivative(lambda t: u(t, x))(t) + u(t, x) * slope(x) - 0.1 * derivative(slope)(x)


def jacobians(x: Tensor, vectorized: bool) -> list[Tensor]:
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(x)
        y = network(x, tf.sigmoid)
    return [method(y, x, experimental_use_pfor=vectorized) for method in (tape.jacobian, tape.batch_jacobian)]


def pushed_forward(x: Tensor, tangent: Tensor) -> Tensor:
    with tf.autodiff.ForwardAccumulator(x, tangent) as accumulator:
        y = network(x)
    return accumulator.jvp(y)


def by_weights(x: Tensor, labels: Tensor) -> list[Tensor]:
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, network(x, tf.nn.relu)))
    return tape.gradient(loss, [first, bias, second])


def from_results(y: Tensor, weights: Tensor) -> list[Tensor]:
    return [op(gradients=weights, outputs=y) for op in (tf.raw_ops.EluGrad, tf.raw_ops.SeluGrad)]


def switching(x: Tensor, index: Tensor) -> Tensor:
    return derivative(lambda x: tf.switch_case(index, [lambda: tf.exp(x), lambda: tf.tanh(x * bias)]))(x)


def branching(x: Tensor) -> Tensor:
    return tf.cond(tf.reduce_sum(x) > 0, lambda: tf.tanh(x) * x, lambda: tf.exp(x))


def looping(x: Tensor) -> Tensor:
    return tf.while_loop(lambda step, _: step < 3, lambda step, y: (step + 1, tf.tanh(y) * x), (0, x))[1]


kinks = np.array([-7, -1, 0, 0.5, 6, 7], np.float32)
rectifiers = pulled_back(tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, lambda x: tf.nn.leaky_relu(x, 1.5))
smooth = pulled_back(tf.tanh, tf.sigmoid, tf.nn.softplus, tf.nn.elu, tf.nn.selu)
powers = pulled_back(tf.sqrt, tf.math.rsqrt, tf.math.reciprocal, lambda x: tf.raw_ops.Inv(x=x))

examples.add("rectifiers", rectifiers, kinks, normal(6))
examples.add("smooth", smooth, kinks, normal(6))
examples.add("smooth_float64", smooth, normal(4, dtype=np.float64), normal(4, dtype=np.float64))
examples.add("powers", powers, uniform(0.5, 2, 4), normal(4))
examples.add("inv", lambda y, dy: tf.raw_ops.InvGrad(y=y, dy=dy), normal(4), normal(4), gradient=False)
examples.add("exponential_units", from_results, kinks / 8, normal(6))
examples.add("softsign", pulled_back(tf.nn.softsign), kinks, normal(6), gradient=False)
examples.add("forces", energy_and_forces, normal(4, 3), integers(0, 4, 5), free_axes=1)
examples.add("burgers_residual", burgers_residual, normal(3, 1), normal(3, 1), free_axes=1)
examples.add("vectorized_jacobians", lambda x: jacobians(x, True), normal(2, 3), free_axes=1)
examples.add("looped_jacobians", lambda x: jacobians(x, False), normal(2, 3))
examples.add("hessians", lambda x: tf.hessians(tf.reduce_prod(tf.sin(x)), x), normal(3))
examples.add("forward_accumulator", pushed_forward, normal(2, 3), normal(2, 3))
examples.add("by_weights", by_weights, normal(3, 3), integers(0, 2, 3))
examples.add("through_function", derivative(tf.function(network)), normal(2, 3))
examples.add("through_branches", lambda x: [derivative(branching)(y) for y in (x, -x)], normal(3))
examples.add("through_loop", derivative(looping), normal(3))
examples.add("through_tile_of_rank_5", derivative(lambda x: tf.sin(tf.tile(x, [2, 1, 1, 2, 1]))), normal(1, 2, 1, 2, 3))
examples.add("through_cases", switching, normal(4), 1)
