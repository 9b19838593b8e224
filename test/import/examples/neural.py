"""Activations, biases, losses and normalization."""

import numpy as np
import tensorflow as tf
from harness import Examples, Function, integers, normal, uniform
from wrappers import taped

examples = Examples()
nn, raw = tf.nn, tf.raw_ops

activations = [nn.relu, nn.relu6, nn.leaky_relu, nn.elu, nn.selu, nn.softplus, nn.softsign, nn.softmax, nn.log_softmax]
examples.add(
    "activations",
    lambda x: [nn.leaky_relu(x, 1.5), *(activation(x) for activation in activations)],
    np.float32([[-7, -0.3, 0, 0.8], [6, 7, 100, -100]]),
)
examples.add("integer activations", lambda x: [nn.relu(x), nn.relu6(x)], np.int32([-3, 0, 4, 9]))
examples.add(
    "composed activations",
    lambda x: [nn.gelu(x), nn.silu(x), nn.crelu(x), nn.softmax(x, 0), nn.l2_normalize(x, 1), nn.l2_loss(x)],
    normal(2, 3, dtype=np.float64),
)
examples.add("empty batch", lambda x, b: nn.softmax(nn.relu(nn.bias_add(x, b))), normal(0, 3), normal(3))


def biased(x: tf.Tensor, first: tf.Tensor, last: tf.Tensor) -> list[tf.Tensor]:
    return [nn.bias_add(x, first, "NCHW"), nn.bias_add(x, last), raw.BiasAddV1(value=x, bias=last)]


examples.add("bias", biased, normal(2, 3, 1, 2), normal(3), normal(2), free_shape=True)
examples.add("bias of a sequence", biased, normal(2, 3, 2), normal(3), normal(2))
examples.add("bias gradient", taped(biased), normal(2, 3, 1, 2), normal(3), normal(2))

labels = np.float32([[0.2, 0.5, 0.3], [0, 1, 0]])


def dense_loss(logits: tf.Tensor) -> tf.Tensor:
    return nn.softmax_cross_entropy_with_logits(labels, logits)


def sparse_loss(logits: tf.Tensor) -> tf.Tensor:
    return nn.sparse_softmax_cross_entropy_with_logits([2, 0], logits)


examples.add("cross entropy", lambda y, x: nn.softmax_cross_entropy_with_logits(y, x), labels, normal(2, 3))
examples.add(
    "cross entropy outputs",
    lambda x, classes: [
        *raw.SoftmaxCrossEntropyWithLogits(features=x, labels=labels),
        *raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=classes),
    ],
    normal(2, 3),
    integers(0, 3, 2, dtype=np.int64),
)
examples.add("cross entropy gradients", taped(lambda x: [dense_loss(x), sparse_loss(x)]), normal(2, 3))
examples.add(
    "sigmoid cross entropy",
    lambda y, x: [nn.sigmoid_cross_entropy_with_logits(y, x), nn.weighted_cross_entropy_with_logits(y, x, 2.0)],
    labels,
    normal(2, 3),
)


def local_responses(x: tf.Tensor) -> list[tf.Tensor]:
    return [nn.lrn(x), nn.lrn(x, 1, 2.0, 0.3, 0.75), nn.lrn(x, 0, beta=1.0)]


examples.add("local response", local_responses, normal(1, 2, 1, 5))
examples.add("local response gradient", taped(local_responses), normal(1, 2, 1, 5), gradient=False)


def batch_norm(op: Function, outputs: slice = slice(3), **options: object) -> Function:
    def normalize(x: tf.Tensor, scale: tf.Tensor, offset: tf.Tensor) -> list[tf.Tensor]:
        mean, variance = tf.constant([0.3, -1.0]), tf.constant([0.5, 2.0])
        return list(op(x=x, scale=scale, offset=offset, mean=mean, variance=variance, **options)[outputs])

    return normalize


for op, layout, shape in [
    (raw.FusedBatchNorm, "NHWC", (2, 1, 3, 2)),
    (raw.FusedBatchNormV2, "NCHW", (2, 2, 3, 1)),
    (raw.FusedBatchNormV3, "NHWC", (2, 1, 3, 2)),
    (raw.FusedBatchNormV3, "NCDHW", (1, 2, 2, 1, 3)),
]:
    for training in (False, True):
        name = f"{op.__name__} {layout} {'training' if training else 'inference'}"
        inputs = [normal(*shape), normal(2), normal(2)]
        options = {"data_format": layout, "is_training": training}
        examples.add(name, batch_norm(op, slice(5 if training else 3), **options), *inputs)
        examples.add(f"{name} gradient", taped(batch_norm(op, slice(1), epsilon=0.01, **options)), *inputs)

examples.add(
    "moving averages",
    batch_norm(raw.FusedBatchNormV3, exponential_avg_factor=0.25, data_format="NDHWC"),
    normal(2, 1, 2, 1, 2),
    normal(2),
    normal(2),
)
examples.add("batch of one pixel", batch_norm(raw.FusedBatchNormV3), normal(1, 1, 1, 2), normal(2), normal(2))
examples.add(
    "given statistics",
    lambda *inputs: [tf.compat.v1.nn.fused_batch_norm(*inputs, is_training=False)[0]],
    normal(2, 1, 2, 2),
    normal(2),
    normal(2),
    normal(2),
    uniform(0.5, 2, 2),
)
examples.add(
    "layer normalization",
    lambda x: tf.compat.v1.nn.fused_batch_norm(x, tf.ones([3]), tf.zeros([3]), data_format="NCHW")[0],
    normal(1, 3, 4, 1),
)
examples.add(
    "moments",
    lambda x, offset, scale: nn.batch_normalization(x, *nn.moments(x, [0]), offset, scale, 1e-3),
    normal(4, 2),
    normal(2),
    normal(2),
)
