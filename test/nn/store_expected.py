"""Stores Keras's results for each cases/FAMILY.py in expected/FAMILY.safetensors, for keras_case.hpp to compare with.

Usage: python store_expected.py [FAMILY...]   (needs tensorflow and safetensors)

Under the name of a case are input/N, weight/PATH and cotangent/N. Under inference/ and training/ below it are output/N,
gradient/input/N, gradient/PATH, and after/PATH for each weight that is not trained. A result in training that is the
same as in inference is left out. All is in float64.
"""

import os
import runpy
import sys
import zlib
from pathlib import Path
from typing import Any

os.environ.update(
    KERAS_BACKEND="tensorflow", TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES=""
)

import keras
import numpy as np
import tensorflow as tf
from keras_case import Case
from safetensors.numpy import save_file

HERE = Path(__file__).resolve().parent

Arrays = dict[str, np.ndarray[Any, Any]]


def under(prefix: str, values: dict[str, Any] | list[Any]) -> Arrays:
    pairs = values.items() if isinstance(values, dict) else enumerate(values)
    return {f"{prefix}/{key}": np.array(tf.convert_to_tensor(value), order="C") for key, value in pairs}


def results_of(name: str, case: Case) -> Arrays:
    random = np.random.default_rng(zlib.crc32(name.encode()))
    inputs = [tf.constant(random.normal(size=x) if isinstance(x, tuple) else x) for x in case.inputs]

    def outputs_in(training: bool) -> list[tf.Tensor]:
        return list(tf.nest.flatten(case.call(case.layer, inputs, training)))

    cotangents = [random.normal(size=y.shape) for y in outputs_in(training=False)]
    weights = {case.rename(".".join(weight.path.split("/")[1:])): weight for weight in case.layer.weights}
    # A weight that is not trained may be a variance.
    values = {path: random.uniform(-1 if w.trainable else 0.5, 1, w.shape) for path, w in weights.items()}
    sources = {f"input/{index}": x for index, x in enumerate(inputs) if x.dtype.is_floating}
    sources |= {path: weight.value for path, weight in weights.items() if weight.trainable}

    def results_in(training: bool) -> Arrays:
        for path, weight in weights.items():
            weight.assign(values[path])
        with tf.GradientTape() as tape:
            tape.watch(list(sources.values()))
            outputs = outputs_in(training)
        gradients = tape.gradient(outputs, sources, [tf.constant(c) for c in cotangents], unconnected_gradients="zero")
        state = {path: weight for path, weight in weights.items() if not weight.trainable}
        return under("output", outputs) | under("gradient", gradients) | under("after", state)

    inference = results_in(training=False)
    training = {key: y for key, y in results_in(training=True).items() if not np.array_equal(y, inference[key])}
    given = under("input", inputs) | under("weight", values) | under("cotangent", cotangents)
    return under(name, given | under("inference", inference) | under("training", training))


def main() -> None:
    keras.config.set_floatx("float64")
    keras.config.set_dtype_policy("float64")
    for family in sys.argv[1:] or sorted(file.stem for file in (HERE / "cases").glob("*.py")):
        arrays: Arrays = {}
        for name, case in runpy.run_path(str(HERE / "cases" / f"{family}.py"))["CASES"].items():
            arrays |= results_of(name, case)
        save_file(arrays, HERE / "expected" / f"{family}.safetensors", {"keras": keras.__version__})


if __name__ == "__main__":
    main()
