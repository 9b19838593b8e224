"""Ops that meet a NaN or make one. tensorflow_math.cpp uses these too, where the result is not TensorFlow's."""

import numpy as np
import tensorflow as tf
from harness import Examples, normal

examples = Examples()
inf, nan = np.inf, np.nan


def projected(x: tf.Tensor, transforms: tf.Tensor) -> list[tf.Tensor]:
    return [
        tf.raw_ops.ImageProjectiveTransformV3(
            images=x, transforms=transforms, output_shape=(2, 3), fill_value=9.0, interpolation=method, fill_mode=mode
        )
        for method in ("BILINEAR", "NEAREST")
        for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
    ]


def shifts(*amounts: float) -> np.ndarray:
    return np.array([[1, 0, amount, 0, 1, 0, 0, 0] for amount in amounts], np.float32)


def images(*corners: float) -> np.ndarray:
    return np.array([[1, 2, corner, 4, 5, 6] for corner in corners], np.float32).reshape(-1, 2, 3, 1)


examples.add(
    "cholesky",
    tf.linalg.cholesky,
    np.array([[[1, 2], [2, 1]], [[4, 1], [1, 3]], [[nan, 0], [0, 1]], [[1, 0], [0, -1]]]),
)
examples.add(
    "places of extremes",
    lambda x: [find(x, axis) for find in (tf.argmax, tf.argmin) for axis in (0, 1)],
    np.array([[nan, 1, 2], [1, nan, 2], [2, 1, nan], [nan, nan, nan], [nan, -inf, inf]], np.float32),
)
examples.add("projection", projected, images(nan, inf, 3), shifts(0, 0.5, nan), gradient=False)

examples.add("square root", tf.linalg.sqrtm, np.stack([np.eye(2), 4 * np.eye(2)]))
examples.add("max pool", lambda x: tf.nn.max_pool2d(x, (1, 2), (1, 2), "VALID"), normal(1, 1, 6, 1))
examples.add(
    "cross entropy",
    lambda logits, labels: tf.nn.softmax_cross_entropy_with_logits(labels, logits),
    normal(1, 2),
    np.float32([[0.25, 0.75]]),
)
