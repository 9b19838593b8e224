"""Reductions over segments, and counts in bins."""

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal, uniform

examples = Examples()
raw = tf.raw_ops
math = tf.math

SORTED_IDS = np.int32([0, 0, 2, 2, 2])


def sorted_segments(x: tf.Tensor, ids: tf.Tensor) -> list[tf.Tensor]:
    reductions = (math.segment_sum, math.segment_mean, math.segment_prod, math.segment_max, math.segment_min)
    return [reduce(x, ids) for reduce in reductions]


def unsorted_segments(x: tf.Tensor, ids: tf.Tensor, count: int = 3) -> list[tf.Tensor]:
    reductions = (raw.UnsortedSegmentSum, raw.UnsortedSegmentProd, raw.UnsortedSegmentMax, raw.UnsortedSegmentMin)
    return [reduce(data=x, segment_ids=ids, num_segments=count) for reduce in reductions]


def counted_segments(x: tf.Tensor, ids: tf.Tensor) -> list[tf.Tensor]:
    reductions = (raw.SegmentSumV2, raw.SegmentProdV2, raw.SegmentMaxV2, raw.SegmentMinV2)
    return [reduce(data=x, segment_ids=ids, num_segments=3) for reduce in reductions]


examples.add("sorted", sorted_segments, normal(5, 2), SORTED_IDS)
examples.add("sorted integers", sorted_segments, integers(-9, 9, 5, 2), SORTED_IDS)
examples.add("sorted and empty", sorted_segments, normal(0, 2), SORTED_IDS[:0], gradient=False)
examples.add(
    "sorted with a count", counted_segments, normal(5), SORTED_IDS, gradient=False, reference=unsorted_segments
)
examples.add("unsorted", unsorted_segments, normal(2, 3, 2), np.int64([[2, -1, 0], [1, 2, 0]]), free_shape=True)
examples.add("unsorted with ties", unsorted_segments, np.float32([2, 2, 0, 1, 3]), np.int32([1, 1, 0, 0, 2]))
examples.add("unsorted with gaps", unsorted_segments, normal(2), np.int32([2, 0]), gradient=False)
examples.add("unsorted integers", unsorted_segments, integers(-9, 9, 3, dtype=np.int16), np.int32([2, -3, 2]))
examples.add(
    "unsorted means",
    lambda x, ids: [math.unsorted_segment_mean(x, ids, 3), math.unsorted_segment_sqrt_n(x, ids, 3)],
    normal(3, 2),
    np.int32([2, 0, 2]),
)
examples.add(
    "sparse",
    lambda x, rows, ids: [
        reduce(x, rows, ids, num_segments=count)
        for reduce in (tf.sparse.segment_sum, tf.sparse.segment_mean, tf.sparse.segment_sqrt_n)
        for count in (None, 4)
    ],
    normal(3, 2),
    np.int32([2, 0, 1, 1, 2]),
    SORTED_IDS,
)

NO_WEIGHTS = np.zeros(0, np.int32)
examples.add(
    "bincount",
    lambda x, weights: [
        math.bincount(x),
        raw.Bincount(arr=x, size=3, weights=weights),
        raw.DenseBincount(input=x, size=3, weights=weights),
        raw.DenseBincount(input=x, size=5, weights=NO_WEIGHTS, binary_output=True),
        raw.DenseBincount(input=x[0], size=5, weights=NO_WEIGHTS),
    ],
    np.int32([[1, 1, 4], [0, 2, 3]]),
    normal(2, 3),
    gradient=False,
)
examples.add(
    "sparse and ragged bincount",
    lambda x, weights: [
        raw.SparseBincount(
            indices=[[0, 0], [0, 2], [2, 1], [2, 2]], values=x, dense_shape=[3, 3], size=3, weights=weights
        ),
        raw.SparseBincount(indices=[[0], [1], [4], [5]], values=x, dense_shape=[6], size=4, weights=NO_WEIGHTS),
        raw.RaggedBincount(splits=[0, 2, 2, 4], values=x, size=3, weights=weights),
    ],
    np.int32([1, 1, 3, 0]),
    normal(4),
    gradient=False,
)
examples.add(
    "histogram",
    lambda x, n: [tf.histogram_fixed_width(x, [0.0, 5.0], 5), tf.histogram_fixed_width(n, [0, 10], 4, tf.int64)],
    np.float32([-1, 0, 1.5, 2, 5, 15]),
    integers(-2, 12, 2, 4),
)
examples.add(
    "bucketize",
    lambda x, n: [raw.Bucketize(input=values, boundaries=[0, 1.5, 3]) for values in (x, n)],
    uniform(-1, 4, 2, 3),
    np.int64([-1, 0, 1, 2, 3]),
)
