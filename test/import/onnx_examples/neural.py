"""Softmax and its kin, normalization, and losses."""

import numpy as np
from harness import Array
from onnx_harness import Examples, integers, normal, uniform

examples = Examples()

for op in ("Softmax", "LogSoftmax", "Hardmax"):
    for opset in (1, 11, 13):
        examples.add(f"{op} {opset}", op, [normal(2, 3, 2)], opset=opset)
    examples.add(f"{op} flattened from 0", op, [normal(2, 3)], opset=11, axis=0)
    examples.add(f"{op} along -2", op, [normal(2, 3, 2)], axis=-2)
    examples.add(f"{op} empty", op, [normal(0, 3)])
examples.add("Hardmax tie", "Hardmax", [np.float32([[1, 3, 3], [2, 2, 2]])], gradient=False)


def batch(shape: tuple[int, ...], *channels: int) -> list[Array]:
    return [normal(*shape), normal(*channels), normal(*channels), normal(*channels), uniform(0.5, 2, *channels)]


for opset in (7, 9, 14, 15):
    examples.add(f"batch {opset}", "BatchNormalization", batch((2, 3, 2), 3), opset=opset, epsilon=0.1)
examples.add("batch of rows", "BatchNormalization", batch((2, 3), 3))
examples.add("batch of numbers", "BatchNormalization", batch((4,), 1))
examples.add("batch not spatial", "BatchNormalization", batch((2, 3, 2), 3, 2), opset=7, spatial=0)
examples.add("batch training", "BatchNormalization", batch((3, 2, 2), 2), outputs=3, training_mode=1, momentum=0.7)
examples.add("batch training 9", "BatchNormalization", batch((3, 2, 2), 2), opset=9, outputs=5)

examples.add("instance", "InstanceNormalization", [normal(2, 2, 5), normal(2), normal(2)], opset=6, epsilon=0.01)
examples.add("instance 3d", "InstanceNormalization", [normal(1, 2, 2, 2, 2), normal(2), normal(2)])
examples.add("group 18", "GroupNormalization", [normal(2, 4, 3), normal(2), normal(2)], opset=18, num_groups=2)
examples.add("group 21", "GroupNormalization", [normal(2, 4, 3), normal(4), normal(4)], num_groups=2, epsilon=0.1)

examples.add("layer", "LayerNormalization", [normal(2, 4), normal(4), normal(4)], opset=17)
examples.add("layer without bias", "LayerNormalization", [normal(2, 4), normal(4)], epsilon=0.1)
examples.add("layer statistics", "LayerNormalization", [normal(2, 3, 2), normal(3, 2), normal(3, 2)], axis=1, outputs=3)
examples.add("layer broadcast", "LayerNormalization", [normal(2, 3, 4), normal(2, 1, 4), normal(1, 3, 4)])
examples.add("rms", "RMSNormalization", [normal(2, 4), normal(4)], opset=23)
examples.add("rms two axes", "RMSNormalization", [normal(2, 3, 2), normal(3, 2)], opset=23, axis=-2, epsilon=0.1)

examples.add("l1", "LpNormalization", [normal(3, 2)], p=1, axis=0)
examples.add("l2", "LpNormalization", [normal(2, 3)])
examples.add("l2 of zeros", "LpNormalization", [np.float32([[0, 0], [3, 4]])], gradient=False)
examples.add("mean variance", "MeanVarianceNormalization", [normal(2, 2, 2, 2)], opset=9)
examples.add("mean variance axes", "MeanVarianceNormalization", [normal(2, 3, 4)], axes=[1, 2])
examples.add("local", "LRN", [normal(1, 5, 2, 2)], size=3, alpha=0.5, beta=0.6, bias=2.0)
examples.add("local wide", "LRN", [normal(1, 2, 2, 2)], size=7, alpha=0.5)
pair = np.float32([1, 2, 3]).reshape(1, 3, 1, 1)
examples.add(
    "local even", "LRN", [pair], size=2, alpha=2.0, beta=1.0, expected=[pair / np.float32([6, 14, 10])[:, None, None]]
)

for op, outputs in (("NegativeLogLikelihoodLoss", 1), ("SoftmaxCrossEntropyLoss", 2)):
    for reduction in ("none", "sum", "mean"):
        labels = np.array([[0, -100], [2, 1]])
        examples.add(f"{op} {reduction}", op, [normal(2, 3), integers(0, 3, 2)], opset=13, reduction=reduction)
        examples.add(
            f"{op} {reduction} weighted",
            op,
            [normal(2, 3, 2), labels, uniform(0.5, 2, 3)],
            outputs=outputs,
            reduction=reduction,
            ignore_index=-100,
        )
    examples.add(f"{op} ignoring", op, [normal(3, 3), np.array([0, 1, 2])], opset=12, ignore_index=1)

x = normal(2, 4, dtype=np.float64)
center, inverse = x.mean(1, keepdims=True), (x.var(1, keepdims=True) + 1e-5) ** -0.5
examples.add(
    "layer statistics in the stash type",
    "LayerNormalization",
    [x, np.ones(4)],
    outputs=3,
    expected=[(x - center) * inverse, np.float32(center), np.float32(inverse)],
)
# The mean of these is no float32.
x, unit = np.float32([[[2**24, 2**24 + 2]]]), np.float32([[[-1, 1]]])
examples.add(
    "group in float64",
    "GroupNormalization",
    [x, np.float32([1]), np.float32([0])],
    num_groups=1,
    stash_type=11,
    expected=[unit],
    gradient=False,
)
# Nor is the square of these.
examples.add(
    "rms in float64",
    "RMSNormalization",
    [unit * np.float32(1e30), np.ones(2, np.float32)],
    opset=23,
    stash_type=11,
    expected=[unit],
    gradient=False,
)

examples.add(
    "standardized with an epsilon",
    "MeanVarianceNormalization",
    [normal(2, 4)],
    opset=29,
    axes=[1],
    epsilon=0.25,
    reference=True,
)
