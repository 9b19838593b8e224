"""Reading images at given places, and changing their colours."""

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal, uniform
from wrappers import taped

examples = Examples()
image, raw = tf.image, tf.raw_ops
boxes = np.float32([[0.1, 0.2, 0.8, 0.9], [0.95, -0.3, 0.15, 1.2], [0, 0, 1, 1]])


def crops(x: tf.Tensor, corners: tf.Tensor) -> list[tf.Tensor]:
    return [
        image.crop_and_resize(x, corners, [1, 0, 1], (3, 4), extrapolation_value=7),
        image.crop_and_resize(x, corners, [0, 0, 1], (1, 2)),
    ]


def nearest_crops(x: tf.Tensor) -> tf.Tensor:
    return image.crop_and_resize(x, boxes, [1, 0, 1], (3, 3), "nearest")


examples.add("crops", crops, normal(2, 3, 4, 2), boxes)
examples.add("nearest crops", nearest_crops, normal(2, 3, 4, 1))
examples.add("crops of bytes", nearest_crops, integers(0, 256, 2, 3, 4, 1, dtype=np.uint8))
examples.add(
    "crops gradient",
    taped(lambda x, corners: [*crops(x, corners), nearest_crops(x)]),
    normal(2, 3, 4, 1),
    boxes,
    gradient=False,
)
examples.add(
    "no crops",
    lambda x: image.crop_and_resize(x, tf.zeros([0, 4]), tf.zeros([0], tf.int32), (2, 2)),
    normal(1, 2, 2, 1),
)


def glimpses(x: tf.Tensor, offsets: tf.Tensor) -> list[tf.Tensor]:
    given = {"input": x, "size": (2, 3), "offsets": offsets, "uniform_noise": False, "noise": "zero"}
    return [
        image.extract_glimpse(x, (1, 2), tf.zeros_like(offsets)),
        *(
            op(centered=centered, normalized=normalized, **given)
            for op in (raw.ExtractGlimpse, raw.ExtractGlimpseV2)
            for centered in (False, True)
            for normalized in (False, True)
        ),
    ]


examples.add("glimpses", glimpses, normal(2, 4, 5, 1), np.float32([[0.3, 0.7], [-0.6, 1.2]]), gradient=False)


def projected(x: tf.Tensor, transforms: tf.Tensor) -> list[tf.Tensor]:
    shared = {"images": x, "output_shape": (3, 4)}
    return [
        raw.ImageProjectiveTransformV2(transforms=transforms[:1], interpolation="BILINEAR", **shared),
        *(
            raw.ImageProjectiveTransformV3(
                transforms=transforms, fill_value=2.5, interpolation=method, fill_mode=mode, **shared
            )
            for method in ("NEAREST", "BILINEAR")
            for mode in ("CONSTANT", "NEAREST", "REFLECT", "WRAP")
        ),
    ]


# TensorFlow's gradient is the true one only for a move by whole pixels.
transforms = np.float32([[0.9, 0.4, -0.5, -0.3, 1.1, 0.5, 0.03, 0], [3.1, -2.2, -1.3, 1.7, -4.1, 2.2, 0, -0.5]])
examples.add("projections", projected, normal(2, 3, 4, 1), transforms, gradient=False)
examples.add(
    "projections of bytes",
    lambda x: projected(x, tf.constant([[1, 0, -0.5, 0, 1, 0.25, 0, 0]])),
    integers(0, 256, 1, 3, 1, 1, dtype=np.uint8),
)
examples.add(
    "move by whole pixels",
    lambda x: raw.ImageProjectiveTransformV3(
        images=x,
        transforms=[[1.0, 0, 1, 0, 1, -1, 0, 0]],
        output_shape=(3, 3),
        fill_value=0.0,
        interpolation="BILINEAR",
    ),
    normal(1, 3, 3, 2),
)

colours = np.concatenate([uniform(0, 1, 1, 8, 3), np.float32([[[0, 0, 0], [0.4, 0.4, 0.4], [1, 1, 0], [0, 1, 1]]])], 1)
examples.add("to HSV", image.rgb_to_hsv, uniform(0, 1, 8, 3))
examples.add(
    "colours",
    lambda x: [
        image.rgb_to_hsv(x),
        image.hsv_to_rgb(x),
        *(image.adjust_hue(x, turn) for turn in (0.3, -0.8)),
        *(image.adjust_saturation(x, factor) for factor in (0.5, 1.7)),
    ],
    colours,
    gradient=False,
)
examples.add("contrast", image.adjust_contrast, normal(2, 2, 2, 2), np.float32(1.7))
examples.add(
    "composed",
    lambda x: [
        image.rgb_to_grayscale(x),
        image.rgb_to_yuv(x),
        image.per_image_standardization(x),
        image.adjust_gamma(x, 2.0),
        image.total_variation(x),
        image.sobel_edges(x[..., :1]),
        image.rot90(x),
        image.resize_with_crop_or_pad(x, 1, 4),
        image.psnr(x, x * x, 1.0),
    ],
    uniform(0.1, 1, 1, 2, 3, 3),
)
examples.add("similarity", lambda x, y: image.ssim(x, y, 1.0, 3), uniform(0, 1, 1, 4, 3, 1), uniform(0, 1, 1, 4, 3, 1))
