"""Elementwise arithmetic, comparisons, logic and casts."""

from typing import Any

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal, uniform

examples = Examples()
raw = tf.raw_ops
inf, nan = np.inf, np.nan


def floats(*values: float) -> Any:
    return np.array(values, np.float32)


def extremes(dtype: Any) -> Any:
    limits = np.iinfo(dtype)
    return np.array([limits.min, limits.max, limits.max - 2, 7], dtype)


examples.add(
    "basic",
    lambda x, y: [x + y, raw.Add(x=x, y=y), x - y, x * y, x / y, raw.Div(x=x, y=y), tf.math.squared_difference(x, y)],
    normal(2, 1),
    uniform(1, 2, 3),
    free_shape=True,
)
examples.add(
    "repeated operands",
    lambda x: [tf.exp(x) * tf.exp(x), tf.add_n([x, -x, x * x, x])],
    normal(3),
)
examples.add(
    "accumulate",
    lambda x: raw.AccumulateNV2(inputs=[x, x], shape=[3]),
    normal(3),
    gradient=False,
    reference=lambda x: x + x,
)
examples.add("empty", lambda x, y: x * y + y, normal(2, 0), normal(2, 1))
examples.add(
    "elementary",
    lambda x: [f(x) for f in (tf.exp, tf.math.expm1, tf.math.log, tf.math.log1p, tf.sqrt, tf.math.rsqrt, tf.sigmoid)],
    uniform(0.1, 3, 3, dtype=np.float64),
)
examples.add(
    "circular",
    lambda x: [*(f(x) for f in (tf.sin, tf.cos, tf.tan, tf.asin, tf.acos, tf.atan)), tf.atan2(x, x[::-1] - 0.5)],
    uniform(-0.9, 0.9, 3),
)
examples.add(
    "hyperbolic",
    lambda x: [*(f(x) for f in (tf.sinh, tf.cosh, tf.tanh, tf.asinh, tf.atanh)), tf.acosh(x + 2)],
    uniform(-0.9, 0.9, 3),
)
examples.add(
    "powers",
    lambda x, y: [x**y, (-x) ** 3, tf.square(x), tf.math.reciprocal(x), raw.Inv(x=x)],
    uniform(0.5, 2, 3),
    normal(3),
)
examples.add(
    "kinks",
    lambda x, y: [tf.abs(x), tf.sign(x), tf.maximum(x, y), tf.minimum(x, y), tf.math.nextafter(x, y)],
    floats(-1, 0, 2, 3),
    floats(0, 0, 2, 1),
)
examples.add(
    "clip",
    lambda x, low, high: raw.ClipByValue(t=x, clip_value_min=low, clip_value_max=high),
    floats(-2, -1, 0, 1, 2),
    np.float32(-1),
    np.float32(1),
)
examples.add(
    "rounding",
    lambda x: [tf.floor(x), tf.math.ceil(x), tf.round(x), tf.math.rint(x)],
    floats(-2.5, -0.5, 0.3, 1.5, 2.5),
    gradient=False,
)


def divisions(x: tf.Tensor, y: tf.Tensor) -> list[tf.Tensor]:
    return [x // y, x % y, raw.Div(x=x, y=y), tf.truncatediv(x, y), tf.truncatemod(x, y), raw.Mod(x=x, y=y)]


examples.add("integer division", divisions, np.int32([7, -7, 7, -7, 6, 0, -1]), np.int32([2, 2, -2, -2, -3, 5, 4]))
examples.add("floating division", divisions, floats(7.5, -7.5, 1, -1e-10), floats(-2, 2, 0.1, 1), gradient=False)
examples.add("remainder", lambda x, y: x % y, floats(7.5, -7.5), floats(-2, 2))


def guarded(x: tf.Tensor, y: tf.Tensor) -> list[tf.Tensor]:
    math = tf.math
    return [
        math.divide_no_nan(y, x),
        math.multiply_no_nan(y, x),
        math.xdivy(x, y),
        math.xlogy(x, y),
        math.xlog1py(x, y),
    ]


examples.add("guarded", guarded, floats(0, 2, -1), floats(3, 0.5, 2))
examples.add("guarded at the edges", guarded, floats(0, 0, 0, 0, inf, 1), floats(0, -1, inf, nan, 0, 0), gradient=False)
examples.add(
    "comparisons",
    lambda x, y: [
        *(x < y, x <= y, x > y, x >= y, x == y, x != y),
        *(tf.math.is_nan(x), tf.math.is_inf(x), tf.math.is_finite(x)),
        raw.ApproximateEqual(x=x, y=y),
        raw.ApproximateEqual(x=x, y=y, tolerance=1.0),
        tf.maximum(x, y),
    ],
    floats(1, 2, 1e-6, nan, inf),
    floats(1, 3, 0, 0, 0),
    gradient=False,
)
examples.add("unlike shapes", lambda x, y: [x == y, x != y], integers(0, 2, 2), integers(0, 2, 3), free_shape=True)
examples.add(
    "logic",
    lambda a, b: [a & b, a | b, a ^ b, ~a, a == b],
    np.array([[True], [False]]),
    np.array([True, False]),
)
examples.add(
    "select",
    lambda rows, x, y: [
        tf.where(rows, x, y[0, 0]),
        tf.compat.v1.where(rows, x, y),
        tf.compat.v1.where(x > y, x, y),
        tf.compat.v1.where(rows[0], x, y),
    ],
    np.array([False, True]),
    normal(2, 2),
    normal(2, 2),
)

INTEGER_TYPES = (tf.int8, tf.uint8, tf.int16, tf.uint16, tf.int32, tf.uint32)
examples.add(
    "cast integers",
    lambda x: [tf.cast(x, dtype) for dtype in (*INTEGER_TYPES, tf.bool, tf.float64)],
    np.int64([-1, 0, 200, -40000, 2**31 + 5, 2**40 + 3]),
)
examples.add(
    "cast floats",
    lambda x: [tf.cast(x, dtype) for dtype in (tf.int8, tf.int32, tf.int64, tf.bool, tf.float64)],
    floats(-2.7, 0, 0.5, 99.9),
)
examples.add("cast to 16 bits", lambda x: [tf.cast(x, tf.float16) * 2, tf.cast(x, tf.bfloat16)], normal(3))
examples.add(
    "cast uint64",
    lambda x, y: [tf.cast(tf.cast(x, tf.uint64), tf.float64), tf.cast(tf.cast(y, tf.uint64), tf.int64)],
    np.int64([-1, 2**62]),
    np.float64([1.5e19, 3]),
    gradient=False,
)
for dtype in (np.int8, np.uint8, np.uint16, np.int32, np.uint32):
    examples.add(
        f"wrapping {dtype.__name__}",
        lambda x: [x + x, x * x, 3 - x, tf.bitwise.invert(x), tf.bitwise.left_shift(x, 3), raw.PopulationCount(x=x)],
        extremes(dtype),
    )
examples.add("integer powers", lambda x: [x**3, tf.abs(x), tf.sign(x), -x, tf.square(x)], integers(-9, 9, 4))
examples.add(
    "bits",
    lambda x, y: [
        *(tf.bitwise.bitwise_and(x, y), tf.bitwise.bitwise_or(x, y), tf.bitwise.bitwise_xor(x, y)),
        *(tf.bitwise.left_shift(x, y), tf.bitwise.right_shift(x, y)),
        tf.cast(tf.bitwise.right_shift(tf.cast(x, tf.uint64), tf.cast(tf.abs(y), tf.uint64)), tf.int64),
    ],
    np.int64([-77, -77, 77, -5, 2**62]),
    np.int64([0, 3, -1, 100, 61]),
)
