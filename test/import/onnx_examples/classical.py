"""The ops of ai.onnx.ml."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from harness import Array
from onnx import helper
from onnx_harness import Examples, described, normal

examples = Examples()


def add(name: str, op: str, inputs: Sequence[Array], gradient: bool = True, **attributes: Any) -> None:
    names = [f"x{index}" for index in range(len(inputs))]
    node = helper.make_node(op, names, ["y"], domain="ai.onnx.ml", **attributes)
    graph = helper.make_graph([node], "g", list(map(described, names, inputs)), [onnx.ValueInfoProto(name="y")])
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("ai.onnx.ml", 1)]
    examples.add_model(name, helper.make_model(graph, opset_imports=opsets, ir_version=10), inputs, gradient=gradient)


def numbers(count: int) -> list[float]:
    return [float(number) for number in normal(count)]


add("Scaler", "Scaler", [normal(2, 3)], offset=numbers(3), scale=numbers(3))
add("Scaler of integers", "Scaler", [np.int64([1, 5])], offset=[0.5], scale=[3.0])

for norm in ("MAX", "L1", "L2"):
    add(f"Normalizer {norm}", "Normalizer", [np.float32([[1, -4, 2], [-1, -2, -3]])], norm=norm)
    add(f"Normalizer {norm} of zeros", "Normalizer", [np.zeros(2, np.float32)], norm=norm, gradient=False)

holes = np.float32([[1, np.nan], [np.nan, 4]])
add("Imputer", "Imputer", [holes], imputed_value_floats=[7.0, 8.0], replaced_value_float=np.nan)
add("Imputer of integers", "Imputer", [np.int64([[1, -1]])], imputed_value_int64s=[5], replaced_value_int64=-1)
add("Binarizer", "Binarizer", [np.float32([[0.25, 0.5, 2]])], threshold=0.5, gradient=False)
add("ArrayFeatureExtractor", "ArrayFeatureExtractor", [normal(2, 4), np.int64([[3], [0], [3]])])
add("ArrayFeatureExtractor of a vector", "ArrayFeatureExtractor", [normal(4), np.int64([2, 1])])

add("LinearRegressor", "LinearRegressor", [normal(4, 3)], targets=2, coefficients=numbers(6), intercepts=numbers(2))
add("LinearRegressor of a vector", "LinearRegressor", [normal(3)], targets=1, coefficients=numbers(3))

for kernel in ("LINEAR", "POLY", "RBF", "SIGMOID"):
    add(
        f"SVMRegressor {kernel}",
        "SVMRegressor",
        [normal(2, 3)],
        kernel_type=kernel,
        kernel_params=[0.3, 0.5, 3.0],
        n_supports=4,
        support_vectors=numbers(12),
        coefficients=numbers(4),
        rho=[0.7],
    )
for one_class in (0, 1):
    add(
        f"SVMRegressor without vectors {one_class}",
        "SVMRegressor",
        [normal(5, 3)],
        kernel_type="LINEAR",
        kernel_params=[0.0, 0.0, 0.0],
        coefficients=numbers(3),
        rho=[0.2],
        one_class=one_class,
    )

add("OneHotEncoder", "OneHotEncoder", [np.float32([[4.5], [1], [9]])], cats_int64s=[1, 4], gradient=False)
add("OneHotEncoder of known integers", "OneHotEncoder", [np.int64([4, 1])], cats_int64s=[1, 4, 7], zeros=0)
