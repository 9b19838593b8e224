"""The ops of quantization-aware training."""

import numpy as np
import tensorflow as tf
from harness import Examples, normal
from wrappers import taped

examples = Examples()
quantization, raw = tf.quantization, tf.raw_ops
low, high = np.float32([-1.1, 0.2, 0]), np.float32([0.7, 1.5, 0])


def faked(x: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> list[tf.Tensor]:
    return [
        quantization.fake_quant_with_min_max_args(x),
        quantization.fake_quant_with_min_max_args(x, -0.4, 1.0, 3, narrow_range=True),
        quantization.fake_quant_with_min_max_vars(x, low[0], high[0], 4),
        quantization.fake_quant_with_min_max_vars_per_channel(x, low, high),
    ]


def requantized(x: tf.Tensor) -> list[tf.Tensor]:
    return [
        quantization.quantize_and_dequantize_v2(x, -1.0, 0.5, range_given=True),
        quantization.quantize_and_dequantize_v2(x, 0.0, 2.0, False, 3, True, "HALF_UP"),
        raw.QuantizeAndDequantizeV3(input=x, input_min=low, input_max=high + 1, num_bits=8, narrow_range=True, axis=1),
        raw.QuantizeAndDequantizeV2(input=x, input_min=0.0, input_max=0.0, num_bits=4),
        raw.QuantizeAndDequantizeV2(input=x, input_min=low, input_max=high, signed_input=False, axis=1),
        raw.QuantizeAndDequantizeV3(input=x, input_min=-0.5, input_max=1.0, num_bits=5),
    ]


examples.add("fake", faked, normal(5, 3), low, high)
examples.add("fake gradient", taped(faked), normal(5, 3), low, high, gradient=False)
examples.add("requantized", requantized, normal(5, 3))
examples.add("requantized zeros", requantized, np.zeros((1, 3), np.float32))
examples.add("requantized gradient", taped(requantized), normal(5, 3), gradient=False)
