"""Special functions. Logarithms hold small values to the same relative error as large ones."""

import numpy as np
import tensorflow as tf
from harness import Examples, normal, uniform

examples = Examples()
math = tf.math
special = tf.math.special


examples.add("erf", lambda x: [math.erf(x), math.erfc(x)], normal(4))
examples.add("erfinv", math.erfinv, np.float64([-0.999, -0.5, 0, 1e-3, 0.3, 0.9]))
examples.add("ndtri", lambda x: math.ndtri(tf.exp(x)), np.float64([-600, -30, -2, -1, -0.5, -0.01]))
examples.add(
    "quantiles at the edges",
    lambda x: [math.erfinv(x), math.ndtri(x), math.erfcinv(x)],
    np.float32([0, 1, 0.2, np.nan]),
    gradient=False,
)
examples.add("lgamma", lambda x: [math.lgamma(x), math.digamma(x), math.lbeta(x)], np.float64([-2.5, 0.1, 1, 30]))
examples.add("poles", lambda x: [math.lgamma(x), math.digamma(x)], np.float32([0, -1]), gradient=False)
examples.add("polygamma", math.polygamma, np.float64([[0], [1], [4]]), uniform(1, 3, 2, dtype=np.float64))
examples.add("zeta", lambda s, q: math.log(math.zeta(s, q)), np.float64([[1.1], [3], [40]]), np.float64([0.3, 2, 50]))
examples.add(
    "zeta at the edges",
    math.zeta,
    np.float64([1, 0.5, 2, 3, 2.5, 2]),
    np.float64([1, 1, -1.3, -2.4, -0.5, -1]),
    gradient=False,
)
examples.add(
    "igamma",
    lambda a, x: [math.igamma(a, x), math.igammac(a, x)],
    np.float64([[0.3], [1], [4], [60]]),
    np.float64([0.2, 2, 5, 55, 70]),
)
examples.add(
    "igamma in the tails",
    lambda a, x: [math.log(math.igamma(a, x)), math.log(math.igammac(a, x)), tf.raw_ops.IgammaGradA(a=a, x=x)],
    np.float64([50, 2, 2, 2, -1]),
    np.float64([1, 200, 0, -1, 1]),
    gradient=False,
)
examples.add(
    "betainc", math.betainc, np.float64([0.5, 2, 30, 1]), np.float64([0.5, 5, 20, 3]), np.float64([0.1, 0.8, 0.55, 0.3])
)
examples.add(
    "betainc at the edges",
    lambda x: math.betainc(tf.constant(2.0), tf.constant(3.0), x),
    np.float32([0, 1, 0.5, 1.5]),
    gradient=False,
)

REAL_LINE = np.float64([-40, -3, 0, 0.2, 1.4, 1.6, 6.5, 29])
POSITIVE = np.float64([0.05, 0.7, 1, 1.4, 6, 29, 60])
examples.add(
    "bessel i",
    lambda x: [
        special.bessel_i0e(x),
        special.bessel_i1e(x),
        tf.asinh(special.bessel_i0(x)),
        tf.asinh(special.bessel_i1(x)),
    ],
    REAL_LINE,
)
examples.add(
    "bessel k",
    lambda x: [
        special.bessel_k0e(x),
        special.bessel_k1e(x),
        math.log(special.bessel_k0(x)),
        math.log(special.bessel_k1(x)),
    ],
    POSITIVE,
)
examples.add("bessel j", lambda x: [special.bessel_j0(x), special.bessel_j1(x)], REAL_LINE)
examples.add("bessel y", lambda x: [special.bessel_y0(x), special.bessel_y1(x)], POSITIVE)
examples.add("bessel in float32", lambda x: special.bessel_i0e(tf.transpose(x)), normal(2, 3))
examples.add("integrals", lambda x: [special.dawsn(x), special.fresnel_cos(x), special.fresnel_sin(x)], REAL_LINE)
examples.add("positive integrals", lambda x: [tf.asinh(special.expint(x)), special.spence(x)], POSITIVE)
