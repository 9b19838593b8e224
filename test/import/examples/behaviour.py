"""State, the ops that only watch over a value, and ways of mixing rows. model.cpp uses these too."""

import numpy as np
import tensorflow as tf
from harness import Examples, normal

examples = Examples()
total = tf.Variable([0.0, 0.0])
scale = tf.Variable([1.5, -2.0])
phases = tf.Variable([1 + 2j, 0.5 - 1j], dtype=tf.complex64)


def positive_total(x):
    total.assign(total + x)
    tf.debugging.assert_non_negative(total, "the total is negative")
    return total.read_value()


def updates_in_order(x):
    before = scale * x
    scale.assign_add([1.0, 1.0])
    between = scale * x

    def step(y):
        scale.assign_sub([0.5, 0.5])
        return [y * scale]

    (x,) = tf.while_loop(lambda _: True, step, [x], maximum_iterations=2)
    return [before, between, x, tf.raw_ops.VariableShape(input=scale.handle), scale.is_initialized()]


def watched(x):
    tf.print("x is", x)
    tf.raw_ops.DisableCopyOnRead(resource=scale.handle)
    y = tf.raw_ops.Snapshot(input=tf.compat.v1.Print(tf.debugging.check_numerics(x, "x"), [x]))
    device = tf.raw_ops.DeviceIndex(device_names=["GPU", "CPU"])
    return [
        tf.raw_ops.CheckNumericsV2(tensor=y, message="y"),
        tf.raw_ops.PreventGradient(input=y),
        tf.switch_case(device, [lambda: y * 2, lambda: y * 3]),
    ]


@tf.custom_gradient
def shared_gradient(x):
    return tf.identity(x), lambda upstream: tf.clip_by_norm(upstream, 100.0)


examples.add("positive_total", positive_total, np.zeros(2, "float32"), variables=[total], gradient=False)
examples.add("updates_in_order", updates_in_order, normal(2), variables=[scale], gradient=False)
examples.add("watched", watched, normal(2), variables=[scale], gradient=False)
examples.add("complex_variable", lambda x: tf.abs(phases * tf.complex(x, x * x) + 1), normal(2), variables=[phases])

for name, function in {
    "apart": lambda x: tf.reshape(tf.nn.softmax(x), [tf.shape(x)[0], -1]),
    "apart_by_width": lambda x: x / tf.sqrt(tf.cast(tf.shape(x)[1], tf.float32)),
    "centred": lambda x: x - tf.reduce_mean(x, 0),
    "capped": lambda x: x / tf.maximum(tf.reduce_max(x), 100.0),
    "branching": lambda x: tf.cond(tf.reduce_sum(x) < 1e6, lambda: x, lambda: -x),
    "reversed": lambda x: x[::-1],
    "counted": lambda x: x / tf.cast(tf.maximum(tf.shape(x)[0] - 1, 1), tf.float32),
    "numbered": lambda x: x + tf.cast(tf.range(tf.shape(x)[0]), tf.float32)[:, None],
    "late": lambda x: x + tf.cast(tf.range(tf.shape(x)[0]) // 24, tf.float32)[:, None],
    "many": lambda x: tf.cond(tf.shape(x)[0] < 1000, lambda: x, lambda: -x),
    "saturated": lambda x: x + tf.cumsum(tf.nn.relu(x - 100)),
    "gradient": shared_gradient,
    "noisy": lambda x: x + 1e-20 * tf.random.uniform(tf.shape(x)),
}.items():
    examples.add(f"rows_{name}", function, normal(4, 3), free_shape=True, gradient=name != "gradient")
