"""Convolutions, their gradients, and the other ops that read whole windows."""

import numpy as np
import tensorflow as tf
from harness import Examples, Function, integers, normal
from wrappers import channels_first, taped

examples = Examples()
nn, raw = tf.nn, tf.raw_ops
sides = [[0, 0], [2, 0], [1, 3], [0, 0]]
sides_first = [[0, 0], [0, 0], [2, 0], [1, 3]]


def add(name: str, function: Function, *shapes: tuple[int, ...], reference: Function | None = None) -> None:
    """Adds `function`, and its gradients as a tape emits them."""
    inputs = [normal(*shape) for shape in shapes]
    examples.add(name, function, *inputs, reference=reference)
    examples.add(f"{name} gradient", taped(function), *inputs, reference=reference and taped(reference))


def spread(kernel: tf.Tensor, axis: int) -> tf.Tensor:
    """A kernel of length 2 along `axis`, as a dilation of 2 makes it."""
    first, second = tf.split(kernel, 2, axis)
    return tf.concat([first, tf.zeros_like(first), second], axis)


def by_groups(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    pairs = zip(tf.split(x, 2, -1), tf.split(kernel, 2, -1), strict=True)
    return tf.concat([nn.conv2d(part, weights, 1, "SAME") for part, weights in pairs], -1)


add(
    "conv2d",
    lambda x, w: [nn.conv2d(x, w, 1, "VALID"), nn.conv2d(x, w, 2, "SAME"), nn.conv2d(x, w, [2, 3], sides)],
    (2, 4, 3, 2),
    (3, 2, 2, 2),
)
add("conv3d", lambda x, w: nn.conv3d(x, w, [1, 2, 1, 2, 1], "SAME"), (1, 3, 2, 4, 2), (2, 1, 3, 2, 2))
add(
    "depthwise",
    lambda x, w: [nn.depthwise_conv2d(x, w, [1, 2, 2, 1], padding) for padding in ("SAME", sides)],
    (1, 4, 3, 2),
    (3, 2, 2, 2),
)
add(
    "dilated",
    lambda x, w: nn.conv2d(x, w, 1, "SAME", dilations=[2, 1]),
    (1, 4, 3, 1),
    (2, 2, 1, 2),
    reference=lambda x, w: nn.conv2d(x, spread(w, 0), 1, "SAME"),
)
add("grouped", lambda x, w: nn.conv2d(x, w, 1, "SAME"), (1, 3, 2, 4), (2, 2, 2, 2), reference=by_groups)
add(
    "conv2d channels first",
    lambda x, w: nn.conv2d(x, w, [2, 3], sides_first, "NCHW"),
    (1, 2, 4, 3),
    (3, 2, 2, 3),
    reference=channels_first(lambda x, w: nn.conv2d(x, w, [2, 3], sides)),
)
add(
    "conv3d channels first",
    lambda x, w: nn.conv3d(x, w, [1, 1, 2, 1, 1], "SAME", "NCDHW", [1, 1, 1, 1, 2]),
    (1, 2, 3, 1, 4),
    (2, 1, 2, 2, 1),
    reference=channels_first(lambda x, w: nn.conv3d(x, spread(w, 2), [1, 2, 1, 1, 1], "SAME")),
)
add(
    "depthwise channels first",
    lambda x, w: nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID", "NCHW"),
    (1, 2, 4, 3),
    (3, 2, 2, 2),
    reference=channels_first(lambda x, w: nn.depthwise_conv2d(x, w, [1, 1, 1, 1], "VALID")),
)

examples.add("conv1d", lambda x, w: nn.conv1d(x, w, 2, "SAME"), normal(2, 5, 2), normal(2, 2, 3), free_axes=1)
examples.add("atrous", lambda x, w: nn.atrous_conv2d(x, w, 2, "SAME"), normal(1, 4, 3, 1), normal(2, 2, 1, 2))
examples.add(
    "separable",
    lambda x, w, v: nn.separable_conv2d(x, w, v, [1, 1, 1, 1], "VALID"),
    *(normal(*shape, dtype=np.float64) for shape in [(1, 3, 3, 2), (2, 2, 2, 1), (1, 1, 2, 3)]),
)
examples.add(
    "integers", lambda x, w: nn.conv2d(x, w, 1, "SAME"), integers(-9, 9, 1, 3, 2, 2), integers(-9, 9, 2, 2, 2, 1)
)
examples.add("empty batch", lambda x, w: nn.conv2d(x, w, 1, "SAME"), normal(0, 3, 2, 2), normal(2, 2, 2, 1))
examples.add(
    "any batch axes",
    lambda x, w: [
        raw.Conv(input=images, filter=w, strides=[1, 1, 2, 1], padding="SAME", batch_dims=axes)
        for axes, images in [(1, x[0]), (2, x)]
    ],
    normal(2, 1, 2, 3, 2),
    normal(2, 2, 2, 1),
    gradient=False,
)

examples.add(
    "transposed",
    lambda y, w: [
        nn.conv2d_transpose(y, w, [1, 4, 3, 3], 2, "SAME"),
        nn.conv2d_transpose(y, w, [1, 6, 4, 3], 2, "VALID"),
        nn.conv1d_transpose(y[0], w[0], [2, 4, 3], 2),
        nn.conv3d_transpose(y[None], w[None], [1, 1, 3, 4, 3], [1, 2, 2], "SAME"),
    ],
    normal(1, 2, 2, 2),
    normal(3, 2, 3, 2),
)
halving = {"strides": [1, 2, 2, 1], "padding": "SAME"}
examples.add(
    "transposed to a height and a width",
    lambda y, w: raw.Conv2DBackpropInput(input_sizes=[3, 4], filter=w, out_backprop=y, **halving),
    normal(1, 2, 2, 1),
    normal(2, 2, 2, 1),
)
examples.add(
    "gradients that take tensors for shapes",
    lambda x, w, y: [
        op(input=x, filter=w, out_backprop=y, **halving)
        for op in (raw.Conv2DBackpropInputV2, raw.Conv2DBackpropFilterV2)
    ],
    normal(1, 3, 4, 2),
    normal(2, 2, 2, 1),
    normal(1, 2, 2, 1),
    reference=lambda x, w, y: [
        raw.Conv2DBackpropInput(input_sizes=x.shape, filter=w, out_backprop=y, **halving),
        raw.Conv2DBackpropFilter(input=x, filter_sizes=w.shape, out_backprop=y, **halving),
    ],
)


def morphology(x: tf.Tensor, w: tf.Tensor) -> list[tf.Tensor]:
    return [
        nn.dilation2d(x, w, [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]),
        nn.erosion2d(x, w, [1, 1, 1, 1], "VALID", "NHWC", [1, 1, 1, 1]),
    ]


examples.add("morphology", morphology, normal(1, 4, 3, 2), normal(3, 2, 2))
examples.add("morphology at ties", morphology, np.ones((1, 4, 3, 1), np.float32), np.zeros((3, 2, 1), np.float32))
examples.add("morphology gradient", taped(morphology), normal(1, 4, 3, 2), normal(3, 2, 2), gradient=False)


def patches(x: tf.Tensor) -> list[tf.Tensor]:
    return [
        tf.image.extract_patches(x, [1, 2, 2, 1], [1, 2, 2, 1], [1, 1, 1, 1], "VALID"),
        tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 2, 1], [1, 1, 2, 1], "SAME"),
        tf.extract_volume_patches(x[None], [1, 2, 1, 2, 1], [1, 2, 3, 2, 1], "SAME"),
    ]


examples.add("patches", patches, normal(2, 4, 3, 2))
examples.add("patches of bytes", patches, integers(0, 256, 1, 2, 3, 1, dtype=np.uint8))
