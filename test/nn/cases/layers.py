"""The cases of test/nn/layers.cpp."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from keras_case import Case

SEQUENCES = (2, 7, 4)
IMAGES = (2, 5, 4, 2)


def call_compiled(layer: Any, inputs: Sequence[Any], training: bool) -> Any:
    """For what TensorFlow has no CPU kernel for."""
    if not layer.built:
        layer.build(inputs[0].shape)
    return tf.function(layer.call, jit_compile=True)(*inputs)


def network() -> keras.Sequential:
    """Its layers are named by their places, as ours are."""
    return keras.Sequential(
        [
            layers.Conv2D(3, 2, padding="same", name="0"),
            layers.BatchNormalization(name="1"),
            layers.ReLU(),
            layers.MaxPool2D(2),
            layers.Flatten(),
            layers.Dense(2, name="5"),
        ]
    )


CASES = {
    "dense": Case(layers.Dense(3), [(5, 4)]),
    "dense_without_bias": Case(layers.Dense(3, use_bias=False), [SEQUENCES]),
    "embedding": Case(layers.Embedding(6, 3), [np.array([[0, 5, 2], [2, 2, 1]])]),
    "conv1d": Case(layers.Conv1D(3, 2), [SEQUENCES]),
    "conv1d_strided": Case(layers.Conv1D(3, 4, strides=2, padding="same", use_bias=False), [SEQUENCES]),
    "conv1d_causal": Case(layers.Conv1D(3, 3, padding="causal", dilation_rate=2), [SEQUENCES]),
    "conv2d": Case(layers.Conv2D(3, 3), [IMAGES]),
    "conv2d_strided": Case(layers.Conv2D(3, (2, 3), strides=(2, 1), padding="same"), [IMAGES]),
    "conv2d_dilated": Case(layers.Conv2D(2, 2, dilation_rate=2, use_bias=False), [IMAGES]),
    "conv2d_grouped": Case(layers.Conv2D(4, 3, groups=2), [IMAGES]),
    "transpose": Case(layers.Conv2DTranspose(3, (2, 3), strides=2), [(1, 3, 2, 2)]),
    "transpose_same": Case(layers.Conv2DTranspose(3, (3, 4), strides=2, padding="same"), [(1, 3, 2, 2)]),
    "transpose_with_gaps": Case(layers.Conv2DTranspose(1, 2, strides=3, use_bias=False), [(2, 3, 2, 2)]),
    "transpose_dilated": Case(layers.Conv2DTranspose(1, 2, dilation_rate=2), [(1, 3, 2, 2)], call_compiled),
    "transpose_padded": Case(layers.Conv2DTranspose(1, 3, strides=2, output_padding=(1, 0)), [(1, 3, 2, 2)]),
    "transpose_same_padded": Case(
        layers.Conv2DTranspose(1, (3, 2), strides=3, padding="same", output_padding=(0, 2)), [(1, 3, 2, 2)]
    ),
    "max_pool1d": Case(layers.MaxPool1D(2), [SEQUENCES]),
    "max_pool2d": Case(layers.MaxPool2D((3, 2), strides=2, padding="same"), [IMAGES]),
    "avg_pool1d": Case(layers.AvgPool1D(3, strides=2, padding="same"), [SEQUENCES]),
    "avg_pool2d": Case(layers.AvgPool2D(2), [IMAGES]),
    "global_max_pool1d": Case(layers.GlobalMaxPool1D(), [SEQUENCES]),
    "global_max_pool2d": Case(layers.GlobalMaxPool2D(), [IMAGES]),
    "global_avg_pool1d": Case(layers.GlobalAvgPool1D(), [SEQUENCES]),
    "global_avg_pool2d": Case(layers.GlobalAvgPool2D(), [IMAGES]),
    "flatten": Case(layers.Flatten(), [(2, 3, 2, 2)]),
    "layer_norm": Case(layers.LayerNormalization(), [(2, 3, 4)]),
    "layer_norm_of_two_axes": Case(layers.LayerNormalization([1, 2], epsilon=0.1, center=False), [(2, 3, 4)]),
    "layer_norm_without_scale": Case(layers.LayerNormalization(scale=False), [(3, 4)]),
    "rms_norm": Case(layers.RMSNormalization(), [(2, 3, 4)]),
    "rms_norm_of_two_axes": Case(layers.RMSNormalization([1, 2], epsilon=0.1), [(2, 3, 4)]),
    "group_norm": Case(layers.GroupNormalization(2), [(2, 3, 2, 6)]),
    "group_norm_plain": Case(layers.GroupNormalization(3, epsilon=0.1, center=False, scale=False), [(2, 6)]),
    "batch_norm": Case(layers.BatchNormalization(), [(3, 2, 2, 3)]),
    "batch_norm_plain": Case(layers.BatchNormalization(momentum=0.6, epsilon=0.1, center=False, scale=False), [(5, 3)]),
    "sequential": Case(network(), [IMAGES]),
}
