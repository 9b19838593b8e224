"""Resizing, by every method and with every convention for the corners."""

import numpy as np
import tensorflow as tf
from harness import Examples, Function, integers, normal
from wrappers import taped

examples = Examples()
raw = tf.raw_ops
sizes = [(7, 2), (1, 5)]
conventions = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def resized(op: Function, options: list[dict[str, bool]]) -> Function:
    return lambda x: [op(images=x, size=size, **convention) for convention in options for size in sizes]


for op in (raw.ResizeBilinear, raw.ResizeNearestNeighbor, raw.ResizeBicubic):
    examples.add(op.__name__, resized(op, conventions), normal(1, 3, 5, 2))
    examples.add(f"{op.__name__} gradient", taped(resized(op, conventions)), normal(2, 3, 5, 1), gradient=False)
examples.add("area", resized(raw.ResizeArea, conventions[:2]), normal(1, 3, 5, 2), gradient=False)


def filtered(x: tf.Tensor) -> list[tf.Tensor]:
    methods = ["bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"]
    return [tf.image.resize(x, (5, 3), method, antialias=smooth) for method in methods for smooth in (False, True)]


def moved(x: tf.Tensor) -> list[tf.Tensor]:
    return [
        raw.ScaleAndTranslate(images=x, size=(5, 4), scale=(1.3, 0.4), translation=(1.2, -0.3), kernel_type=kernel)
        for kernel in ("lanczos1", "box")
    ]


examples.add("filters", filtered, normal(1, 3, 8, 1))
examples.add("translation", moved, normal(1, 3, 8, 2))
examples.add("translation gradient", taped(moved), normal(1, 3, 8, 1), gradient=False)
examples.add(
    "bytes",
    lambda x: [tf.image.resize(x, (3, 4), method) for method in ("bilinear", "nearest", "area", "lanczos3")],
    integers(0, 256, 2, 4, 1, dtype=np.uint8),
)
examples.add(
    "doubles",
    lambda x, size: [tf.image.resize(x, size), tf.image.resize(x, size, "nearest")],
    normal(1, 2, 3, 1, dtype=np.float64),
    np.int32([4, 2]),
    free_shape=True,
)
examples.add(
    "places on the edges of pixels",
    lambda x: [
        raw.ResizeNearestNeighbor(images=x, size=(1, width), **convention)
        for convention in conventions
        for width in (22, 23, 41, 46)
    ],
    np.arange(26, dtype=np.int32).reshape(1, 1, 26, 1),
)
examples.add("with padding", lambda x: tf.image.resize_with_pad(x, 4, 4), normal(1, 2, 3, 1))
