"""Complex values, which enter and leave each example as a last axis of two parts."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from harness import Array, Examples, normal

examples = Examples()
la, math, raw = tf.linalg, tf.math, tf.raw_ops


def add(name: str, function: Callable[..., Any], *inputs: Array, **options: Any) -> None:
    def on_parts(*pairs: tf.Tensor) -> list[tf.Tensor]:
        results = tf.nest.flatten(function(*(tf.complex(*tf.unstack(pair, 2, -1)) for pair in pairs)))
        # Joining the complex results keeps the stored graph small.
        flat = [tf.reshape(z, [-1]) for z in results if z.dtype.is_complex]
        joined = [tf.concat(flat, 0)] if flat else []
        parts = [part(z) for z in joined for part in (math.real, math.imag)]
        return parts + [x for x in results if not x.dtype.is_complex]

    examples.add(name, on_parts, *inputs, **options)


def numbers(*shape: int) -> Array:
    return normal(*shape, 2, dtype=np.float64)


def dominant(side: int) -> Array:
    return numbers(side, side) + 5 * np.eye(side)[..., None] * [1, 0]


QUADRANTS = np.array([[0.3, 0.2], [-1.5, 0.7], [-0.4, -2.0], [2.5, -0.1], [0.0, 0.6]])
ZERO_FIRST = np.array([[0.0, 0.0], [1.0, -2.0]])

add("parts", lambda z: [math.real(z), math.imag(z), tf.abs(z), math.angle(z), math.conj(z), tf.sign(z)], normal(3, 2))
add("magnitude at zero", lambda z: [tf.abs(z), tf.sign(z), raw.Sign(x=z), tf.square(z)], ZERO_FIRST)
add("at zero", lambda z: [math.angle(z), tf.sqrt(z), z**2, z**0.5], ZERO_FIRST, gradient=False)
add(
    "on the cuts",
    lambda z: [tf.sqrt(z), math.log(z), math.angle(z)],
    np.array([[-4.0, 0.0], [-4.0, -0.0], [4.0, 0.0]]),
)
add(
    "casts",
    lambda z: [
        tf.cast(tf.cast(z, tf.complex128), tf.complex64),
        tf.cast(math.imag(z), tf.complex64),
        tf.cast(tf.range(2), tf.complex64),
        raw.Cast(x=z, DstT=tf.float64),
        raw.Cast(x=z, DstT=tf.int32),
        raw.Cast(x=z, DstT=tf.bool),
    ],
    np.array([[0, 1], [2.5, 0], [0, 0]], np.float32),
)
add(
    "shapes",
    lambda z: (
        [
            tf.shape(z),
            tf.shape_n([z, z[0]], tf.int64),
            tf.size(z),
            raw.Rank(input=z),
            raw.ZerosLike(x=z),
            raw.OnesLike(x=z),
            z,
        ]
    ),
    numbers(2, 1),
    free_shape=True,
)
add(
    "arithmetic",
    lambda a, b: (
        [
            a + b,
            a - b,
            -a,
            tf.add_n([a, a]),
            a * b,
            a / b,
            raw.Div(x=b, y=a),
            a**b,
            a * (2 - 1j),
            math.squared_difference(a, b),
            math.reciprocal(a),
            raw.Inv(x=b),
        ]
    ),
    numbers(2, 1),
    numbers(2),
    gradient=False,
)
add("slopes of arithmetic", lambda a, b: [a * b, a / b, a**b, math.reciprocal(a)], numbers(2, 1), numbers(2))
add("extreme quotients", lambda z: z / z[::-1], np.array([[1e30, 2e30], [3e30, -1e30]], np.float32), gradient=False)
add(
    "zeros that absorb",
    lambda a, b: (
        [
            math.divide_no_nan(b, a),
            math.multiply_no_nan(b / a, a),
            math.xdivy(a, a),
            math.xlogy(a, a),
            math.xlog1py(a, a - 1),
        ]
    ),
    ZERO_FIRST,
    numbers(2),
    gradient=False,
)
add("masked quotient", math.divide_no_nan, numbers(2), ZERO_FIRST)
add(
    "comparisons",
    lambda a, b: [a == b, a != b, tf.where(a == b, a, 2 * b), tf.compat.v1.where(a != b, a, b)],
    np.array([[1.0, 2], [1, 3], [0, 2]]),
    np.array([[1.0, 2]] * 3),
)
add(
    "functions",
    lambda z: (
        [f(z) for f in (tf.sqrt, math.rsqrt, tf.exp, math.expm1, math.log, math.log1p, tf.sigmoid)]
        + [f(z) for f in (tf.sin, tf.cos, tf.tan, tf.sinh, tf.cosh, tf.tanh)]
    ),
    QUADRANTS,
)
add("inverse functions", lambda z: [f(z) for f in (tf.asin, tf.acos, tf.atan, tf.asinh, tf.atanh)], QUADRANTS)
add("acosh", tf.acosh, QUADRANTS)
add(
    "gradient ops",
    lambda y, dy: [
        op(y=y, dy=dy)
        for op in (raw.ReciprocalGrad, raw.InvGrad, raw.SqrtGrad, raw.RsqrtGrad, raw.SigmoidGrad, raw.TanhGrad)
    ],
    numbers(2),
    numbers(2),
    gradient=False,
)
add(
    "reductions",
    lambda z: (
        [
            tf.reduce_sum(z, 0),
            tf.reduce_mean(z),
            tf.reduce_prod(z),
            tf.reduce_prod(z, -1, True),
            tf.cumsum(z),
            math.real(math.reduce_euclidean_norm(z, 1)),
            tf.norm(z),
        ]
    ),
    numbers(2, 3),
)
add(
    "running products",
    lambda z: [math.cumprod(z, 1), math.cumprod(z, -1, True, True), tf.reduce_prod(z[:0], 0)],
    numbers(1, 5),
    gradient=False,
)
add(
    "rearranging",
    lambda z: (
        [
            tf.transpose(z),
            la.adjoint(z),
            z[::-1, 1:],
            tf.pad(z, [[1, 0], [0, 0]], constant_values=1j),
            tf.gather(z, [1, 1], axis=1),
            tf.stack(tf.unstack(z)),
            tf.split(z, 2),
            tf.tile(z[:1], [1, 2]),
            tf.squeeze(tf.expand_dims(z, 0)),
            tf.roll(z, 1, 0),
            tf.reverse(z, [0]),
            tf.broadcast_to(z[0], [2, 2]),
            tf.fill([2], z[0, 0]),
            tf.slice(z, [0, 1], [1, 1]),
            tf.gather_nd(z, [[1, 0]]),
            tf.scatter_nd([[1]], z[0, :1], [2]),
            la.diag(z[0]),
            la.diag_part(z),
            la.set_diag(z, z[0]),
            la.band_part(z, 0, -1),
            tf.eye(2, dtype=z.dtype),
        ]
    ),
    numbers(2, 2),
)
add(
    "control flow",
    lambda z: [
        tf.cond(math.real(z[0]) > 0, lambda: z * z, lambda: -z),
        tf.scan(lambda total, element: total * element + 1j, z),
    ],
    np.abs(numbers(3)),
)
add(
    "products",
    lambda a, b: (
        [
            a[0] @ b,
            tf.matmul(b, a[0], transpose_a=True, transpose_b=True),
            tf.matmul(a, a, adjoint_b=True),
            tf.einsum("bij,jk->ki", a, b),
            tf.einsum("bij->j", a),
        ]
    ),
    numbers(2, 1, 2),
    numbers(2, 2),
)
add(
    "systems",
    lambda a, b: (
        [
            la.inv(a),
            la.solve(a, b, adjoint=True),
            la.triangular_solve(a, b),
            la.triangular_solve(a, b, lower=False, adjoint=True),
            la.cholesky(a),
        ]
    ),
    dominant(3),
    numbers(3, 1),
)
add("matrix square root", la.sqrtm, dominant(2), gradient=False)
add("determinant", lambda a: [la.det(a), la.slogdet(a)[0], math.real(la.slogdet(a)[1])], numbers(2, 3, 3))
add("singular determinant", lambda a: [la.det(a), *la.slogdet(a)], np.ones([3, 3, 2]), gradient=False)
add("spectra", lambda a: [la.eigvalsh(a), la.svd(a[:2], compute_uv=False)], numbers(3, 3))


def partly_written(z: tf.Tensor) -> list[tf.Tensor]:
    empty = tf.TensorArray(z.dtype, 3, element_shape=[1])
    written = empty.scatter([2, 0], z)
    return [written.stack(), written.concat(), written.read(1) + z[0], empty.split(z[:, 0], [1, 1]).gather([1])]


def loop_gradient(z: tf.Tensor) -> tf.Tensor:
    with tf.GradientTape() as tape:
        tape.watch(z)
        loss = tf.abs(tf.foldl(lambda total, element: tf.exp(total) * element, z))
    return tape.gradient(loss, z)


add("lists", partly_written, numbers(2, 1), gradient=False)
add("tape through a loop", loop_gradient, numbers(3), gradient=False)
