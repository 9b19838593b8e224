"""Reductions over axes, and running reductions."""

from functools import partial

import numpy as np
import tensorflow as tf
from harness import Examples, Function, integers, normal, uniform

examples = Examples()

REDUCTIONS = (
    tf.reduce_sum,
    tf.reduce_mean,
    tf.reduce_prod,
    tf.reduce_max,
    tf.reduce_min,
    tf.math.reduce_euclidean_norm,
)


def reductions(x: tf.Tensor, axis: int | list[int] | None, keepdims: bool = False) -> list[tf.Tensor]:
    return [reduce(x, axis, keepdims) for reduce in REDUCTIONS]


examples.add("all axes", partial(reductions, axis=None), normal(2, 3), free_shape=True)
examples.add("some axes", partial(reductions, axis=[-1, 0], keepdims=True), normal(2, 3, 2, dtype=np.float64))
examples.add("no axes", lambda x: reductions(x, [])[:5], normal(3))
examples.add("ties and zeros", partial(reductions, axis=1), np.float32([[2, 2, 0], [0, 0, 0]]))
examples.add("integers", partial(reductions, axis=1), np.int32([[-7, 2, 1], [9, 8, 3]]))
examples.add("wrapping", lambda x: reductions(x, 0)[:5], np.int8([[100, -100], [90, -91]]))
examples.add("no floats", partial(reductions, axis=1), normal(2, 0), gradient=False)
examples.add(
    "no integers",
    lambda x: [tf.reduce_sum(x, 1), tf.reduce_max(x, 1), tf.reduce_min(x, 1), tf.reduce_max(x, 0)],
    integers(0, 1, 2, 0, dtype=np.int16),
)
examples.add(
    "booleans",
    lambda x: [tf.reduce_all(x, 1), tf.reduce_any(x, 0, keepdims=True), tf.math.count_nonzero(x), tf.argmax(x, 1)],
    np.array([[True, True], [False, True]]),
)
examples.add(
    "statistics",
    lambda x: [tf.math.reduce_std(x, 0), tf.reduce_logsumexp(x, -1), tf.math.l2_normalize(x, 1)],
    normal(2, 3),
)
examples.add(
    "positions",
    lambda x: [tf.argmax(x), tf.argmax(x, -1, output_type=tf.int32), tf.argmin(x, 1)],
    np.float32([[1, 3, 3], [1, 0, 0]]),
)


def scans(x: tf.Tensor, scan: Function) -> list[tf.Tensor]:
    return [scan(x, 0), scan(x, -1, exclusive=True), scan(x, 1, reverse=True), scan(x, 1, exclusive=True, reverse=True)]


examples.add("cumsum", partial(scans, scan=tf.cumsum), normal(2, 3))
examples.add("cumprod", partial(scans, scan=tf.math.cumprod), uniform(0.5, 2, 2, 3))
examples.add("integer scans", lambda x: [tf.cumsum(x), tf.math.cumprod(x)], integers(-5, 5, 4))
examples.add("logsumexp", partial(scans, scan=tf.math.cumulative_logsumexp), normal(2, 5), gradient=False)
examples.add(
    "logsumexp far apart",
    lambda x: [tf.math.cumulative_logsumexp(x), tf.math.cumulative_logsumexp(x, reverse=True)],
    np.float64([-1000, -999, 0, 2, 1000]),
)
