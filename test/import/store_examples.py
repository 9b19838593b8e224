"""Saves each examples/FAMILY.py as a SavedModel in stored/FAMILY/, with TensorFlow's results in examples.json.

Usage: python store_examples.py [FAMILY...]

The results are those of the saved files, loaded again. An array is stored as [dtype, shape, elements].
"""

import json
import math
import multiprocessing
import os
import runpy
import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")

import harness
import numpy as np
import saved_graph
import tensorflow as tf
from harness import Example

HERE = Path(__file__).resolve().parent


def encoded(tensor: tf.Tensor, exact: bool = False) -> list[Any]:
    """Results are rounded to well within the tolerance of the comparison."""
    values = np.asarray(tensor).ravel()

    def number(value: Any) -> float | str:
        if not math.isfinite(value):
            return str(float(value))
        if exact:
            return float(str(value)) if tensor.dtype == tf.float32 else float(value)
        return float(f"{float(value):.{13 if tensor.dtype == tf.float64 else 7}g}")

    elements = [number(value) for value in values] if tensor.dtype.is_floating else [int(value) for value in values]
    return [tensor.dtype.name, tensor.shape.as_list(), elements]


def flattened(outputs: Any) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(output) for output in tf.nest.flatten(outputs)]


def traced(example: Example) -> Any:
    """The example as a concrete function from x0, x1... to y0, y1..."""

    def call(*inputs: tf.Tensor) -> dict[str, tf.Tensor]:
        outputs = flattened(example.function(*inputs))
        for tensor in [*inputs, *outputs]:
            if not (tensor.dtype.is_floating or tensor.dtype.is_integer or tensor.dtype.is_bool):
                raise TypeError(f"inputs and outputs must be real, not {tensor.dtype.name}")
        return {f"y{index}": output for index, output in enumerate(outputs)}

    def spec(index: int, x: tf.Tensor) -> tf.TensorSpec:
        free = [None] * len(x.shape[: example.free_axes])
        return tf.TensorSpec(free + x.shape.as_list()[len(free) :], x.dtype, f"x{index}")

    specs = [spec(index, tf.convert_to_tensor(x)) for index, x in enumerate(example.inputs)]
    return tf.function(call, autograph=False).get_concrete_function(*specs)


def save(folder: Path, signatures: dict[str, Any], examples: dict[str, Example]) -> None:
    used = [resource for name in signatures for resource in [*signatures[name].variables, *examples[name].variables]]
    root = tf.Module()
    root.used = list({id(resource): resource for resource in used}.values())
    default = tf.function(lambda x: x, autograph=False).get_concrete_function(tf.TensorSpec([], name="x0"))
    shutil.rmtree(folder, ignore_errors=True)
    tf.saved_model.save(root, str(folder), {"serving_default": default, **signatures})
    saved_graph.slim(folder)


def results(example: Example, signature: Any) -> dict[str, Any]:
    inputs = [tf.convert_to_tensor(x) for x in example.inputs]
    sources = [x for x in inputs if x.dtype.is_floating and example.gradient]

    def call() -> list[tf.Tensor]:
        if example.reference:
            return flattened(example.reference(*inputs))
        outputs = signature(**{f"x{index}": x for index, x in enumerate(inputs)})
        return [outputs[f"y{index}"] for index in range(len(outputs))]

    for _ in range(example.calls - 1):
        call()
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(sources)
        outputs = call()
    record = {"inputs": [encoded(x, exact=True) for x in inputs], "outputs": [encoded(y) for y in outputs]}
    if example.calls > 1:
        record["calls"] = example.calls

    targets = [y for y in outputs if y.dtype.is_floating]
    if sources and targets:
        harness.reseed(example.name)
        weights = [tf.cast((harness.integers(-20, 20, *y.shape) + 0.5) / 10, y.dtype) for y in targets]
        gradients = tape.gradient(targets, sources, weights, unconnected_gradients="zero")
        record["weights"] = [encoded(weight, exact=True) for weight in weights]
        record["gradients"] = [encoded(tf.convert_to_tensor(gradient)) for gradient in gradients]
        record["forward"] = example.forward
    return record


@contextmanager
def reporting(label: str, failures: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failures.append(label)
        message = " ".join(str(error).split())
        brief = message if len(message) < 600 else f"{message[:200]} ... {message[-400:]}"
        print(f"{label}: {type(error).__name__}: {brief}", flush=True)


def store(family: str) -> None:
    """Exits with 1 if an example fails, after storing the others."""
    tf.get_logger().setLevel("ERROR")
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    tf.random.set_seed(0)
    harness.reseed(family)
    examples: dict[str, Example] = runpy.run_path(str(HERE / "examples" / f"{family}.py"))["examples"].by_name
    failures: list[str] = []

    signatures = {}
    for name, example in examples.items():
        with reporting(f"{family}/{name}", failures):
            signatures[name] = traced(example)
    folder = HERE / "stored" / family
    try:
        save(folder, signatures, examples)
    except Exception:
        # Only saving each alone tells which are at fault.
        for name in list(signatures):
            with reporting(f"{family}/{name}", failures):
                signature = signatures.pop(name)
                save(folder, {name: signature}, examples)
                signatures[name] = signature
        save(folder, signatures, examples)

    loaded = tf.saved_model.load(str(folder))
    initial = [(variable, variable.numpy()) for variable in loaded.used if isinstance(variable, tf.Variable)]
    records = {}
    for name in signatures:
        with reporting(f"{family}/{name}", failures):
            records[name] = results(examples[name], loaded.signatures[name])
        for variable, value in initial:
            variable.assign(value)

    def compact(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"))

    ops = saved_graph.reachable_ops(saved_graph.read(folder).meta_graphs[0], list(records))
    lines = ",\n".join(f"{compact(name)}:{compact(record)}" for name, record in records.items())
    (folder / "examples.json").write_text(f'{{"ops":{compact(ops)},\n"examples":{{\n{lines}\n}}}}\n')
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    print(f"{family}: stored {len(records)} of {len(examples)} examples in {size // 1000} KB", flush=True)
    sys.exit(bool(failures))


def main(families: Sequence[str]) -> bool:
    """Whether any family failed."""
    failed = False
    for family in families or sorted(path.stem for path in (HERE / "examples").glob("*.py")):
        # TensorFlow numbers its functions with one counter, so only a process of its own makes a family reproducible.
        process = multiprocessing.get_context("fork").Process(target=store, args=(family,))
        process.start()
        process.join()
        if process.exitcode != 0:
            print(f"{family}: failed with status {process.exitcode}", flush=True)
            failed = True
    return failed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
