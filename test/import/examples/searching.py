"""Ops that find elements by their values."""

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal

raw = tf.raw_ops
examples = Examples()
ties = np.float32([[1, 3, 3, 0], [2, 2, -1, 2]])

examples.add(
    "where",
    lambda x: [tf.where(x > 1), tf.where(x), tf.where(x[0] > 9)],
    ties,
)
examples.add(
    "unravel_index", lambda i: [tf.unravel_index(i, [2, 3, 4]), tf.unravel_index(i[0], [5, 5])], integers(0, 24, 3)
)
examples.add(
    "top_k",
    lambda x, k: [*tf.math.top_k(x, k), *tf.math.top_k(x[0], 1), tf.math.top_k(x, 3, index_type=tf.int64).indices],
    ties,
    np.int32(2),
)
examples.add(
    "approximate_top_k",
    lambda x: tf.math.approx_min_k(x, 1, reduction_dimension=0),
    normal(2, 4),
    reference=lambda x: [tf.reduce_min(x, 0, keepdims=True), tf.argmin(x, 0, output_type=tf.int32)[None]],
)
examples.add(
    "sort",
    lambda x, n: [tf.sort(x), tf.sort(x, 0, "DESCENDING"), tf.argsort(x, 0), tf.sort(n), tf.argsort(n, stable=True)],
    normal(3, 4),
    integers(-3, 3, 6),
)
examples.add(
    "in_top_k",
    lambda x, i: [tf.math.in_top_k(i, x, 1), raw.InTopK(predictions=x, targets=i, k=2)],
    np.float32([[1, 3, 3], [2, 0, 1], [np.nan, 1, 0], [1, 2, 3], [3, 2, 1]]),
    np.int32([2, 2, 1, 3, 2]),
)
examples.add(
    "nth_element",
    lambda x: [
        raw.NthElement(input=x, n=2),
        raw.NthElement(input=x, n=2, reverse=True),
        raw.NthElement(input=tf.cast(x, tf.int32), n=0),
    ],
    ties,
)
examples.add(
    "unique",
    lambda x, m: [
        *tf.unique(x),
        *tf.unique(x[:0]),
        *tf.unique_with_counts(x, tf.int64),
        *raw.UniqueV2(x=m, axis=[0]),
        *raw.UniqueWithCountsV2(x=m, axis=[-1]),
        *raw.ListDiff(x=x, y=x[1:3]),
    ],
    np.float32([4, 1, 2, 4, -1, 1, 4]),
    np.int32([[2, 1, 2], [0, 5, 0], [2, 1, 2]]),
    gradient=False,
)
examples.add(
    "searchsorted",
    lambda edges, x: [tf.searchsorted(edges, x), tf.searchsorted(edges, x, "right", tf.int64)],
    np.float32([[0, 1, 3], [2, 2, 5]]),
    ties,
)
