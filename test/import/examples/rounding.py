"""Casts to a shorter floating type. Each gives its relative error, which a tolerance cannot hide."""

import numpy as np
import tensorflow as tf
from harness import Examples

examples = Examples()
WHOLE = [257, 259, -259, 2049, 2051, 65519, 65520, 65535, 70000, 2**24 + 2**16 + 1]
FRACTIONS = [0.1, -1 / 3, 1 + 2**-8 + 2**-40, 1 + 2**-11 + 2**-40, 1.75 * 2**-24, 0.75 * 2**-24, 1e-5, 1e-10, 3.4e38]


def casts(x: tf.Tensor, *dtypes: tf.DType) -> list[tf.Tensor]:
    return [tf.raw_ops.Cast(x=x, DstT=dtype, Truncate=truncate) for dtype in dtypes for truncate in (False, True)]


def errors(x: tf.Tensor, *dtypes: tf.DType) -> list[tf.Tensor]:
    return [tf.cast(y, tf.float64) / tf.cast(x, tf.float64) - 1 for y in casts(x, *dtypes)]


def halves(x: tf.Tensor) -> list[tf.Tensor]:
    return errors(x, tf.float16, tf.bfloat16)


examples.add("integers", halves, np.int32(WHOLE))
examples.add("float32", halves, np.float32(WHOLE + FRACTIONS), gradient=False)
examples.add("float64", lambda x: halves(x) + errors(x, tf.float32), np.float64(WHOLE + FRACTIONS), gradient=False)
examples.add(
    "complex",
    lambda x: errors(tf.complex(x, x), tf.float16, tf.bfloat16, tf.float32, tf.complex64),
    np.float64(WHOLE + FRACTIONS),
    gradient=False,
)
examples.add(
    "special values",
    lambda x: casts(x, tf.float16, tf.bfloat16),
    np.float32([0, np.inf, -np.inf, np.nan]),
    gradient=False,
)
