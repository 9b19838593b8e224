"""Random ops. Those with a seed must give TensorFlow's numbers, and the others the right statistics."""

from collections.abc import Sequence

import numpy as np
import tensorflow as tf
from harness import Examples, normal

examples = Examples()
raw = tf.raw_ops
random = tf.random

SEED = np.int32([-7, 42])
PHILOX = 1

examples.add(
    "uniform",
    lambda seed: [random.stateless_uniform([5], seed, dtype=dtype) for dtype in (tf.float32, tf.float64)],
    SEED,
)
examples.add(
    "uniform in 16 bits",
    lambda seed: [random.stateless_uniform([5], seed, dtype=dtype) for dtype in (tf.float16, tf.bfloat16)],
    SEED,
)
for dtype in (tf.float32, tf.float64):
    examples.add(
        f"normal {dtype.name}",
        lambda seed, dtype=dtype: [
            random.stateless_normal([5], seed, dtype=dtype),
            random.stateless_truncated_normal([3, 11], seed, dtype=dtype),
        ],
        np.int64([2**40, 3]),
    )
examples.add(
    "integers",
    lambda seed: [
        random.stateless_uniform([5], seed, -3, 1000, tf.int32),
        random.stateless_uniform([3], seed, -(2**62), 2**62 + 9, tf.int64),
        *(random.stateless_uniform([3], seed, None, None, dtype) for dtype in (tf.int32, tf.uint32, tf.int64)),
        random.split(seed),
    ],
    SEED,
)
examples.add(
    "first versions",
    lambda seed: [
        raw.StatelessRandomUniform(shape=[3], seed=seed),
        raw.StatelessRandomNormal(shape=[3], seed=seed),
        raw.StatelessTruncatedNormal(shape=[5], seed=seed),
        raw.StatelessRandomUniformInt(shape=[3], seed=seed, minval=0, maxval=99),
        raw.StatelessRandomUniformFullInt(shape=[3], seed=seed, dtype=tf.int32),
        raw.StatelessRandomGammaV2(shape=[3], seed=seed, alpha=2.0),
        raw.StatelessRandomUniformV2(shape=[3], **raw.StatelessRandomGetKeyCounterAlg(seed=seed)._asdict()),
        raw.StatelessRandomGetAlg(),
    ],
    SEED,
)
examples.add(
    "dropout", lambda x, seed: tf.nn.experimental.stateless_dropout(x, 0.4, seed), normal(2, 5), SEED, free_shape=True
)
examples.add("shuffle", random.experimental.stateless_shuffle, normal(7, 2), SEED, gradient=False)
examples.add(
    "categorical",
    lambda logits, seed: random.stateless_categorical(logits, 7, seed, tf.int32),
    np.float32([[0, 1, -np.inf, 0.5], [900, 901, 899, 900]]),
    SEED,
)
examples.add(
    "gamma",
    lambda a, seed: random.stateless_gamma([4, 4], seed, a, dtype=tf.float64),
    np.float64([0.4, 1, 1.2, 30]),
    SEED,
)
examples.add(
    "poisson", lambda rate, seed: random.stateless_poisson([12, 4], seed, rate), np.float32([0, 3, 10, 500]), SEED
)
examples.add(
    "binomial",
    lambda trials, chance, seed: random.stateless_binomial([6, 2, 4], seed, trials, chance),
    np.float32([[8], [70]]),
    np.float32([0, 0.3, 0.8, 1]),
    SEED,
)

# The counter is about to carry into its upper half.
state = tf.Variable([-300, 5, 1234], dtype=tf.int64)
generator = random.Generator(state=state, alg="philox")
examples.add(
    "generator",
    lambda x: [
        x + generator.normal([3]),
        generator.uniform([3]),
        generator.truncated_normal([3]),
        generator.uniform([3], 0, 50, tf.int32),
        generator.binomial([3, 2], [5.0, 90.0], 0.4),
        generator.make_seeds(),
    ],
    normal(3),
    variables=[state],
    calls=2,
)


def older_generator(x: tf.Tensor) -> list[tf.Tensor]:
    source = {"resource": state.handle, "algorithm": tf.constant(PHILOX, tf.int64)}
    raw.RngSkip(**source, delta=3)
    return [
        x + raw.StatefulStandardNormalV2(**source, shape=[3]),
        raw.StatefulUniform(**source, shape=[3]),
        raw.StatefulTruncatedNormal(**source, shape=[3]),
        raw.StatefulUniformInt(**source, shape=[3], minval=0, maxval=50),
        raw.StatefulUniformFullInt(**source, shape=[3], dtype=tf.int64),
    ]


examples.add("older generator", older_generator, normal(3), gradient=False, variables=[state], calls=2)

COUNT = 40_000


def has_moments(samples: tf.Tensor, mean: float | Sequence[float], variance: float | Sequence[float]) -> tf.Tensor:
    """Whether each column has them. Either bound is over five standard errors wide."""
    found_mean, found_variance = tf.nn.moments(tf.cast(samples, tf.float32), [0])
    return (tf.square(found_mean - mean) < np.float32(variance) * 36 / COUNT) & (
        tf.abs(found_variance / variance - 1) < 0.07
    )


def statistics(count: tf.Tensor) -> list[tf.Tensor]:
    order = random.shuffle(tf.range(count))
    return [
        has_moments(random.uniform([count]), 0.5, 1 / 12),
        has_moments(random.normal([count], dtype=tf.float64), 0, 1),
        has_moments(random.truncated_normal([count]), 0, 0.7737),
        has_moments(random.uniform([count], -1, 5, tf.int32), 1.5, 35 / 12),
        has_moments(raw.NonDeterministicInts(shape=[count], dtype=tf.int32), 0, 2**64 / 12),
        has_moments(random.gamma([count], [2.0, 9.0]), [2.0, 9.0], [2.0, 9.0]),
        has_moments(random.poisson([count], [2.0, 40.0]), [2.0, 40.0], [2.0, 40.0]),
        has_moments(random.categorical(tf.math.log([[1.0, 3.0]]), count)[0], 0.75, 3 / 16),
        # Two draws are independent, and so are a shuffled element and its place.
        has_moments(random.normal([count]) - random.normal([count]), 0, 2),
        has_moments(order - tf.range(count), 0, COUNT**2 / 6),
        tf.reduce_all(tf.math.bincount(order) == 1),
    ]


examples.add("statistics", statistics, np.int32(COUNT))
