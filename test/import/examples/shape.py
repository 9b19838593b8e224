"""Ops that report shapes, change them, or make a tensor from one."""

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal

raw = tf.raw_ops
examples = Examples()

examples.add(
    "measures",
    lambda x, y: [
        tf.shape(x),
        tf.shape(x, tf.int64),
        raw.Shape(input=x[0, 0]),
        *raw.ShapeN(input=[x, y]),
        tf.size(x),
        tf.size(y, tf.int64),
        raw.Rank(input=x),
        tf.ensure_shape(x, [None, 3]),
    ],
    normal(2, 3),
    normal(0, 2, 1),
    free_shape=True,
)
examples.add(
    "broadcast_shapes",
    lambda a, b, c: [
        tf.broadcast_dynamic_shape(a, b),
        *(
            axes
            for s, t in [(a, b), (a, a), (a, c), (b, b[:0]), (c, c[1:])]
            for axes in raw.BroadcastGradientArgs(s0=s, s1=t)
        ),
        *raw.ConcatOffset(concat_dim=-2, shape=[a, a * [1, 2, 1], a]),
    ],
    np.int32([2, 1, 3]),
    np.int32([4, 1]),
    np.int32([1, 1, 3]),
)
examples.add("invert_permutation", tf.math.invert_permutation, np.int32([3, 0, 2, 4, 1]))
examples.add(
    "reshape",
    lambda x, empty: [
        tf.reshape(x, [-1]),
        tf.reshape(x, [tf.shape(x)[1], -1, 1]),
        tf.reshape(x, tf.constant([3, 2], tf.int64)),
        tf.reshape(x[0, :1], []),
        tf.reshape(empty, [tf.shape(empty)[0], -1]),
        tf.reshape(empty, [-1, 2]),
    ],
    normal(2, 3),
    normal(0, 2, 3),
    free_shape=True,
)
examples.add(
    "axes",
    lambda x: [
        tf.expand_dims(x, -1),
        tf.expand_dims(x, [1]),
        tf.squeeze(x),
        tf.squeeze(x, -1),
        tf.transpose(x),
        tf.transpose(x, [2, 0, 3, 1]),
        raw.ConjugateTranspose(x=x, perm=[0, 2, 1, 3]),
        tf.experimental.numpy.moveaxis(x, 0, -1),
    ],
    normal(2, 1, 3, 1),
)
examples.add(
    "broadcast",
    lambda x, y: [tf.broadcast_to(x, [2, 3, 2]), tf.fill([2, 2], y), tf.fill([0], y), *tf.meshgrid(x[:, 0], x[:2, 0])],
    normal(3, 1),
    normal(),
    free_shape=True,
)
examples.add(
    "constants",
    lambda x, n: [
        raw.ZerosLike(x=x),
        raw.OnesLike(x=x),
        raw.ZerosLike(x=n > 1),
        raw.OnesLike(x=n > 1),
        tf.zeros(n),
        tf.ones(n, tf.int64),
        raw.Empty(shape=n, dtype=tf.float32, init=True),
        raw.DeepCopy(x=n),
    ],
    normal(2, 2),
    np.int32([2, 1]),
    free_shape=True,
)
examples.add(
    "range",
    lambda n, x: [
        tf.range(n),
        tf.range(n, -3, -2),
        tf.range(n, n),
        tf.range(tf.cast(n, tf.int64), 9),
        tf.range(0.0, x, 0.1),
        tf.range(0.0, 3 * x, x),
        tf.range(x, -1.0, -0.4),
        raw.LinSpace(start=x, stop=2.0, num=n),
        raw.LinSpace(start=x, stop=2.0, num=1),
    ],
    np.int32(4),
    np.float32(0.3),
    gradient=False,
)
examples.add("linspace", lambda a, b: tf.linspace(a, b, 4, axis=-1), normal(2), normal(2))
examples.add(
    "one_hot",
    lambda i: [
        tf.one_hot(i, 3),
        tf.one_hot(i, 3, 5, -1, axis=0),
        tf.one_hot(i, 2, True, False, axis=1),
        tf.one_hot(tf.cast(i[0, 0], tf.uint8), 4, dtype=tf.float64),
        tf.sequence_mask(i[0]),
    ],
    np.int64([[2, 0], [-1, 3]]),
)
examples.add(
    "bitcast",
    lambda x, n: [
        tf.bitcast(x, tf.int32),
        tf.bitcast(x, tf.uint8),
        tf.bitcast(x, tf.int16),
        tf.bitcast(n, tf.uint32),
        tf.bitcast(n, tf.int64),
        tf.bitcast(tf.bitcast(n, tf.int8), tf.int32),
        tf.bitcast(tf.bitcast(x, tf.int32) + 2**23, tf.float32),
    ],
    normal(3),
    integers(-900, 900, 2, 2),
    gradient=False,
)
