"""Writes the node cases of the installed onnx package, which holds them only as code, for onnx_conformance.cpp.

Usage: python write_onnx_cases.py FOLDER
"""

import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

ENCODERS = {
    "tensor_type": numpy_helper.from_array,
    "sequence_type": numpy_helper.from_list,
    "optional_type": numpy_helper.from_optional,
    "map_type": numpy_helper.from_dict,
}


def encoded(value: Any, declared: onnx.ValueInfoProto) -> bytes:
    if not isinstance(value, onnx.TensorProto):
        value = ENCODERS[declared.type.WhichOneof("value")](value, declared.name)
    return value.SerializeToString()


def write_cases(root: Path) -> None:
    np.random.seed(0)  # the cases draw from NumPy's global generator
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # many cases overflow or divide by zero on purpose
        cases = load_model_tests(kind="node")
    for case in cases:
        data = root / "node" / case.name / "test_data_set_0"
        data.mkdir(parents=True, exist_ok=True)
        (data.parent / "model.onnx").write_bytes(case.model.SerializeToString())
        (data.parent / "tolerance.txt").write_text(f"{case.atol} {case.rtol}\n")
        inputs, outputs = case.data_sets[0]
        graph = case.model.graph
        for stem, values, declarations in (("input", inputs, graph.input), ("output", outputs, graph.output)):
            for index, (value, declared) in enumerate(zip(values, declarations, strict=False)):
                (data / f"{stem}_{index}.pb").write_bytes(encoded(value, declared))
    print(f"Wrote {len(cases)} cases of ONNX {onnx.__version__}.")


if __name__ == "__main__":
    write_cases(Path(sys.argv[1]))
