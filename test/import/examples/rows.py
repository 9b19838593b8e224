"""Functions of a batch that keep its rows apart, and others that mix them. row_proof.cpp tells them apart by name."""

import tensorflow as tf
from harness import Examples, normal

examples = Examples()
weights = tf.constant(normal(6, 6))
kernel = tf.constant(normal(2, 2, 2))
table = tf.constant(normal(5, 6))


def count(x):
    return tf.shape(x)[0]


def classes(x):
    return tf.cast(tf.argmax(x[:, :5], 1), tf.int32)


def recurrent(x):
    steps = tf.TensorArray(x.dtype, 3).unstack(tf.transpose(tf.reshape(x, [-1, 3, 2]), [1, 0, 2]))
    start = [0, tf.zeros([count(x), 2])]
    return tf.while_loop(lambda t, _: t < 3, lambda t, h: [t + 1, tf.tanh(h + steps.read(t))], start)[1]


def with_rule(rule):
    return tf.custom_gradient(lambda x: (tf.identity(x), rule))


APART = {
    "by_columns": lambda x: tf.transpose(tf.nn.softmax(tf.matmul(weights, x, transpose_b=True), 0)),
    "folded": lambda x: tf.reshape(tf.nn.softmax(tf.reshape(x, [count(x) * 2, 3])), [-1, 6]),
    "folded_behind": lambda x: tf.transpose(tf.reshape(tf.square(tf.reshape(tf.transpose(x), [-1])), [6, -1])),
    "divided_count": lambda x: tf.reshape(x, [tf.size(x) // 6, 2, 3]),
    "doubled": lambda x: tf.reduce_sum(tf.reshape(tf.tile(x, [2, 1]), [2, -1, 6]), 0),
    "with_token": lambda x: tf.concat([tf.tile(table[:1], [count(x), 1]), x], 1),
    "with_ones": lambda x: tf.concat([tf.ones_like(x), x[:, ::-1], x[:, 1:100]], 1),
    "looked_up": lambda x: tf.gather(table, classes(x)) * x + tf.one_hot(classes(x), 6),
    "picked": lambda x: tf.gather(x, [4, 0, 0], axis=1),
    "sorted": lambda x: tf.cumsum(tf.math.top_k(x, 3).values, 1),
    "convolved": lambda x: tf.nn.max_pool1d(tf.nn.conv1d(tf.reshape(x, [-1, 3, 2]), kernel, 1, "SAME"), 2, 1, "VALID"),
    "standardized": lambda x: (x - tf.reduce_mean(x, 1, True)) / tf.math.reduce_std(x, 1, True),
    "solved": lambda x: tf.linalg.det(tf.einsum("bi,bj->bij", x, x) + tf.eye(6)),
    "recurrent": recurrent,
    "up_to_count": lambda x: x[: count(x), 1:],
    "cropped": lambda x: tf.image.resize_with_crop_or_pad(tf.reshape(x, [-1, 3, 2, 1]), 2, 3),
    "by_width": lambda x: tf.cond(tf.shape(x)[1] > 3, lambda: x, lambda: -x),
    "swish": tf.nn.silu,
    "clipped_rule": with_rule(lambda dy: tf.clip_by_norm(dy, 100.0, axes=[1])),
}
MIXED = {
    "first_2000": lambda x: x[:2000],
    "last_100": lambda x: x[-100:],
    "lag_7": lambda x: tf.concat([tf.zeros_like(x[:7]), x[:-7]], 0),
    "padded_lag": lambda x: tf.pad(x, [[7, 0], [0, 0]])[:-7],
    "rolled": lambda x: tf.roll(x, 720, 0),
    "every_1000th": lambda x: x[::1000],
    "first_2000_columns": lambda x: tf.transpose(tf.transpose(x)[:, :2000]),
    "first_numbers": lambda x: tf.reshape(tf.reshape(x, [-1])[:60000], [-1, 6]),
    "limited_count": lambda x: tf.slice(x, [0, 0], [tf.minimum(count(x), 2000), 6]),
    "columns_by_count": lambda x: x[:, :1][:2000, : count(x)],
    "banded": lambda x: tf.linalg.band_part(x, 1, -1),
    "halves": lambda x: tf.reshape(tf.nn.softmax(tf.reshape(x, [2, -1])), [-1, 6]),
    "reshaped_for_transposed": lambda x: tf.reshape(tf.transpose(x), [-1, 6]),
    "counted_by_ones": lambda x: x * tf.reduce_sum(tf.ones_like(x)),
    "counted_by_fill": lambda x: x * tf.cast(tf.fill(tf.shape(x), count(x)), x.dtype),
    "counted_in_thousands": lambda x: x + tf.cast(count(x) // 1000, x.dtype),
    "exactly_5000": lambda x: x + tf.cast(tf.equal(count(x), 5000), x.dtype),
    "count_as_index": lambda x: x * tf.gather(tf.constant([1.0] * 8 + [2.0]), count(x)),
    "rounds_by_count": lambda x: tf.while_loop(lambda t, _: t < count(x), lambda t, y: [t + 1, y * 0.5], [0, x])[1],
    "numbered_by_sum": lambda x: x + tf.cumsum(tf.ones_like(x)),
    "by_class_of_other": lambda x: x * tf.gather(table, tf.reverse(classes(x), [0])),
    "from_other_row": lambda x: tf.gather(x, classes(x) * 0),
    "any_outlier": lambda x: tf.where(tf.reduce_any(x > 1e6), -x, x),
    "masked": lambda x: tf.boolean_mask(x, x[:, 0] < 1e6),
    "attended": lambda x: tf.matmul(tf.nn.softmax(1e4 * tf.matmul(x, x, transpose_b=True)), x),
    "smoothed": lambda x: tf.nn.max_pool1d(x[None], 3, 1, "SAME")[0],
    "squeezed": lambda x: tf.reshape(tf.cumsum(tf.squeeze(tf.reshape(x, [-1, 2, 3])), 1), [-1, 6]),
    "in_rule": with_rule(lambda dy: dy - 1e-30 * tf.reduce_mean(dy, 0)),
}

for kind, functions in {"apart": APART, "mixed": MIXED}.items():
    for name, function in functions.items():
        examples.add(f"{kind}_{name}", function, normal(4, 6), free_axes=1, gradient=False)
