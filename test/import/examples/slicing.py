"""Ops that cut, join, pad and reorder tensors by position."""

import numpy as np
import tensorflow as tf
from harness import Examples, normal

raw = tf.raw_ops
examples = Examples()


def inner_gradient(x: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(x)
        parts = [x[::-2, None, 1], x[..., 1:], tf.pad(x, [[1, 2], [2, 0]], "REFLECT"), tf.tile(x, [2, 1])]
        parts += [tf.pad(x, [[3, 0], [1, 1]], "SYMMETRIC"), tf.concat([x, x[:1]], 0), tf.slice(x, [1, 0], [1, 2])]
        total = tf.add_n([tf.reduce_sum(part**3) for part in parts])
    return tape.gradient(total, x)


examples.add(
    "strided_slice",
    lambda x, i: [
        x[1],
        x[-1, ::-1, 1:3],
        x[..., i],
        x[:, None, -2:, ..., None, ::2],
        x[5:, 1],
        x[0, -9:9, 3:0:-2],
        x[i - 1, i, -i],
        x[:, i:i],
        tf.strided_slice(
            x, tf.constant([0, 2], tf.int64), tf.constant([1, 0], tf.int64), tf.constant([1, -1], tf.int64)
        ),
        tf.slice(x, [1, i, 0], [1, -1, 2]),
        tf.slice(x, [2, 0, 0], [0, 1, -1]),
    ],
    normal(2, 3, 4),
    np.int32(1),
    free_shape=True,
)
examples.add("inner_gradient", inner_gradient, normal(3, 3), free_shape=True)
examples.add(
    "slice_update",
    lambda x, y: raw.TensorStridedSliceUpdate(
        input=x, begin=[1, 0], end=[2, 0], strides=[1, -2], value=y, begin_mask=2, end_mask=2, shrink_axis_mask=1
    ),
    normal(2, 4),
    normal(2),
)
grid = tf.Variable(normal(3, 3))
examples.add("slice_assign", lambda y: grid[1:, ::2].assign(y) + 0, normal(2, 2), variables=[grid], gradient=False)
examples.add(
    "join",
    lambda x, y: [
        tf.stack([x, y], -1),
        tf.stack([x], 1),
        tf.concat([x, y[:0], y], 0),
        tf.concat([x, y], -1),
        raw.Concat(concat_dim=1, values=[y, x]),
        tf.stack([x > 0, y > 0]),
    ],
    normal(2, 2),
    normal(2, 2),
)
examples.add(
    "parallel_stack",
    lambda x, y: tf.parallel_stack([x, y]),
    normal(2),
    normal(2),
    reference=lambda x, y: tf.stack([x, y]),
)
examples.add(
    "part",
    lambda x: [*tf.unstack(x, axis=-2), *tf.split(x, 2, 1), *tf.split(x, [1, -1, 0], -1), tf.split(x, 4, 1)[2]],
    normal(2, 4),
)
examples.add(
    "repeat",
    lambda x, n: [tf.tile(x, [2, 1]), tf.tile(x, n), tf.repeat(x, n, 0), tf.repeat(x, 2), tf.repeat(x, 2, -1)],
    normal(2, 2),
    np.int32([0, 3]),
    free_shape=True,
)
examples.add(
    "reorder",
    lambda x, n: [
        tf.reverse(x, [0, -1]),
        tf.reverse(x, tf.zeros([0], tf.int32)),
        raw.Reverse(tensor=x, dims=[False, True, False]),
        tf.reverse_sequence(x, n, 1),
        tf.reverse_sequence(x, n - [0, 1], seq_axis=0, batch_axis=2),
        tf.roll(x, -4, 1),
        tf.roll(x, [1, 1, 1], [1, -1, 1]),
    ],
    normal(2, 3, 2),
    np.int64([2, 3]),
)
examples.add(
    "pad",
    lambda x: [
        tf.pad(x, [[0, 1], [2, 0]]),
        tf.pad(x, [[1, 0], [0, 0]], constant_values=-2.5),
        tf.pad(x, [[1, 0], [0, 2]], "REFLECT"),
        tf.pad(x, [[0, 2], [1, 0]], "SYMMETRIC"),
        tf.pad(x > 0, [[0, 0], [1, 1]], constant_values=True),
        tf.pad(x[:0], [[1, 0], [0, 0]]),
    ],
    normal(2, 3),
)
examples.add(
    "space_and_batch",
    lambda x, y: [
        tf.space_to_batch(x, [2, 3], [[1, 0], [0, 1]]),
        tf.space_to_batch(x, [3], [[0, 0]]),
        raw.SpaceToBatch(input=x, paddings=[[0, 1], [0, 0]], block_size=2),
        tf.space_to_batch(x[..., None], [1, 2, 2, 1], [[0, 0], [0, 0], [0, 1], [0, 0]]),
        tf.batch_to_space(y, [2, 3], [[0, 1], [1, 1]]),
        raw.BatchToSpace(input=y, crops=[[1, 0], [0, 0]], block_size=2),
    ],
    normal(2, 3, 2, 1),
    normal(12, 2, 1, 1),
)
examples.add(
    "space_and_depth",
    lambda x, y: [tf.nn.space_to_depth(x, 2), tf.nn.depth_to_space(y, 2)],
    normal(1, 2, 4, 2),
    normal(1, 2, 1, 8),
)
examples.add(
    "space_and_depth_channels_first",
    lambda x, y: [tf.nn.space_to_depth(x, 2, "NCHW"), tf.nn.depth_to_space(y, 2, "NCHW")],
    normal(1, 2, 2, 4),
    normal(1, 8, 2, 1),
    reference=lambda x, y: [
        tf.transpose(move(tf.transpose(images, [0, 2, 3, 1]), 2), [0, 3, 1, 2])
        for move, images in [(tf.nn.space_to_depth, x), (tf.nn.depth_to_space, y)]
    ],
)
