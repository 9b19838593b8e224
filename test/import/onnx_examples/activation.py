"""Activation functions."""

import numpy as np
from onnx_harness import Examples, normal

examples = Examples()
add = examples.add

X = np.float32([-30, -3.5, -1.2, -0.3, 0.2, 0.8, 2.2, 4, 30])

ACTIVATIONS = "Relu Sigmoid Softplus Softsign Mish HardSwish LeakyRelu Elu Celu ThresholdedRelu Selu HardSigmoid"
for op in ACTIVATIONS.split():
    add(op, op, [X])
for op in ("LeakyRelu", "Elu", "Celu", "ThresholdedRelu"):
    add(f"{op} with alpha", op, [X], alpha=1.7)
add("Relu int8", "Relu", [np.int8([-128, 0, 127])])
add("Selu with constants", "Selu", [X], alpha=0.5, gamma=3.0)
add("Selu 1", "Selu", [X], opset=1, expected=[np.float32(1.0507) * np.where(X > 0, X, 1.6732 * np.expm1(X))])
add("HardSigmoid with constants", "HardSigmoid", [X], alpha=-0.4, beta=0.3)

add("PRelu", "PRelu", [normal(2, 3, 2), normal(3, 1)])
add("PRelu along the last axis", "PRelu", [normal(2, 3, 3), normal(3)], opset=7)
x, slopes = normal(2, 3, 3), normal(3)
add("PRelu by channel", "PRelu", [x, slopes], opset=6, expected=[np.where(x > 0, x, x * slopes[:, None])])
add("PRelu int32", "PRelu", [np.int32([-3, 0, 4]), np.int32([2])])

add("Shrink", "Shrink", [X])
add("Shrink with a bias", "Shrink", [X], lambd=1.0, bias=0.7)
add("Shrink int8", "Shrink", [np.int8([-9, -1, 2, 9])], lambd=1.5, bias=1.5)

add("Gelu", "Gelu", [X])
add("Gelu by tanh", "Gelu", [X], approximate="tanh")
for alpha in (1.0, 0.5):
    add(f"Swish {alpha}", "Swish", [X], alpha=alpha, expected=[X / (1 + np.exp(-alpha * X))])

for form in ("none", "tanh"):
    add(f"GeGLU {form}", "GeGLU", [normal(2, 3), normal(2, 3)], opset=29, approximate=form, reference=True)
for alpha in (1.0, 0.5):
    add(f"SwiGLU {alpha}", "SwiGLU", [normal(2, 3), normal(2, 3)], opset=28, alpha=alpha, reference=True)
