"""Pooling, and its gradients."""

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal
from wrappers import channels_first, taped

examples = Examples()
nn, raw = tf.nn, tf.raw_ops


def planes(x: tf.Tensor) -> list[tf.Tensor]:
    return [
        *(pool(x, 2, 2, "VALID") for pool in (nn.max_pool2d, nn.avg_pool2d)),
        *(pool(x, [3, 2], [2, 1], "SAME") for pool in (nn.max_pool2d, nn.avg_pool2d)),
        raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 1, 2, 1], padding="SAME"),
    ]


def volumes(x: tf.Tensor) -> list[tf.Tensor]:
    return [pool(x, [2, 1, 3], [2, 1, 2], "SAME") for pool in (nn.max_pool3d, nn.avg_pool3d)]


def padded(x: tf.Tensor) -> tf.Tensor:
    return nn.max_pool2d(x, 3, 2, [[0, 0], [2, 0], [1, 1], [0, 0]])


def tape_around(x: tf.Tensor) -> list[tf.Tensor]:
    return taped(taped(lambda y: [*planes(y), *volumes(y[None])]))(x)


examples.add("planes", planes, normal(2, 4, 3, 2), free_axes=3)
examples.add("planes gradient", taped(planes), normal(1, 4, 3, 2))
examples.add("ties", planes, np.ones((1, 4, 3, 1), np.float32))
examples.add("volumes", volumes, normal(1, 3, 2, 4, 2))
examples.add("volumes gradient", taped(volumes), normal(1, 3, 2, 4, 1))
examples.add("second gradient", tape_around, normal(1, 4, 3, 1), gradient=False)
examples.add("explicit padding", padded, normal(1, 4, 3, 2) - 3)
examples.add("explicit padding gradient", taped(padded), normal(1, 4, 3, 2), gradient=False)
examples.add(
    "sequences",
    lambda x: [nn.max_pool1d(x, 3, 2, "SAME"), nn.avg_pool1d(x, 2, 1, "VALID"), nn.pool(x, [2], "MAX", dilations=[2])],
    normal(1, 6, 2, dtype=np.float64),
)
examples.add("window past the image", lambda x: nn.avg_pool2d(x, 7, 1, "SAME"), normal(1, 2, 3, 1))
examples.add("integers", lambda x: nn.max_pool2d(x, 2, 1, "SAME"), integers(-9, 9, 1, 3, 2, 2))
examples.add(
    "over channels", lambda x: nn.max_pool(x, [1, 1, 1, 3], [1, 1, 1, 3], "VALID"), normal(1, 2, 1, 6), gradient=False
)

for pool, shape, layout in [
    (nn.max_pool2d, (1, 2, 4, 3), "NCHW"),
    (nn.avg_pool2d, (1, 2, 4, 3), "NCHW"),
    (nn.max_pool3d, (1, 2, 3, 1, 3), "NCDHW"),
]:
    window = [3, 2, 2][: len(shape) - 2]
    examples.add(
        f"{pool.__name__} channels first gradient",
        taped(lambda x, pool=pool, window=window, layout=layout: pool(x, window, 2, "SAME", layout)),
        normal(*shape),
        reference=taped(channels_first(lambda x, pool=pool, window=window: pool(x, window, 2, "SAME"))),
    )


def with_places(x: tf.Tensor) -> list[tuple[tf.Tensor, tf.Tensor]]:
    return [nn.max_pool_with_argmax(x, 2, [1, 2], "SAME", include_batch_in_index=batch) for batch in (False, True)]


examples.add("argmax", with_places, normal(2, 2, 3, 2))
examples.add(
    "argmax gradient", taped(lambda x: [maxima for maxima, _ in with_places(x)]), normal(2, 2, 3, 2), gradient=False
)


fractional = [nn.fractional_max_pool, nn.fractional_avg_pool]
examples.add(
    "even fractions",
    lambda x: [pool(x, [1, 2, 3, 1], overlapping=shared) for pool in fractional for shared in (False, True)],
    normal(1, 4, 6, 2),
)


def any_grid(x: tf.Tensor) -> list[tf.Tensor]:
    """What is the same for every grid that can be drawn."""
    facts = []
    for spread in (False, True):
        y, *grid = nn.fractional_max_pool(x, [1, 1.4, 2.3, 1], spread)
        facts += [tf.shape(y), tf.reduce_max(y), *(tf.sort(edges[1:] - edges[:-1]) for edges in grid)]
    return facts


def uneven_gradients(x: tf.Tensor, dy: tf.Tensor) -> list[tf.Tensor]:
    grid = {"out_backprop": dy, "row_pooling_sequence": [0, 2, 3], "col_pooling_sequence": [0, 2, 5]}
    maxima = [tf.reduce_max(cell) for rows in tf.split(x, [2, 1], 1) for cell in tf.split(rows, [2, 3], 2)]
    return [
        raw.FractionalMaxPoolGrad(orig_input=x, orig_output=tf.reshape(maxima, dy.shape), **grid),
        raw.FractionalAvgPoolGrad(orig_input_tensor_shape=x.shape, overlapping=True, **grid),
    ]


examples.add("uneven fractions", any_grid, normal(1, 6, 7, 1))
examples.add("uneven fractions gradient", uneven_gradients, normal(1, 3, 5, 1), normal(1, 2, 2, 1), gradient=False)
