"""Exports the architectures of keras.applications with random weights, and compares the command with TensorFlow.

Usage: python check_applications.py [--command PATH_TO_TAPEGRAD] [--dtype float64] [--keep FOLDER] [NAME...]

A name is one such as keras.MobileNet or tf_keras.RegNetY002. Without a command, it lists the ops that each model runs.
"""

import argparse
import contextlib
import importlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")

import numpy as np
import saved_graph
import tensorflow as tf

# The smallest member of each family, and the smallest image that it takes.
SIDES = {
    "keras.MobileNet": 32,
    "keras.MobileNetV2": 32,
    "keras.MobileNetV3Small": 32,
    "keras.EfficientNetB0": 32,
    "keras.EfficientNetV2B0": 32,
    "keras.ConvNeXtTiny": 32,
    "keras.ResNet50": 32,
    "keras.ResNet50V2": 32,
    "keras.VGG16": 32,
    "keras.DenseNet121": 32,
    "keras.Xception": 71,
    "keras.InceptionV3": 75,
    "keras.InceptionResNetV2": 75,
    "keras.NASNetMobile": 32,
    "tf_keras.MobileNetV3Small": 32,
    "tf_keras.EfficientNetB0": 32,
    "tf_keras.ConvNeXtTiny": 32,
    "tf_keras.RegNetY002": 32,
    "tf_keras.ResNetRS50": 32,
}
# With random weights, one unit in the last place of a float32 input moves TensorFlow's own gradient of these by far
# more than the tolerance, so they are compared in float64.
SENSITIVE = {"keras.InceptionV3"}
# Of the largest expected magnitude, as in the reference cases.
TOLERANCES = {"float32": 1e-4, "float64": 1e-9}


def calibrate(keras: Any, model: Any, images: np.ndarray, generator: np.random.Generator) -> None:
    """Moves scales and offsets from their trivial initial values, and takes the batch statistics from `images`."""
    for weight in model.trainable_weights:
        if len(weight.shape) == 1:
            weight.assign_add(generator.uniform(-0.2, 0.2, weight.shape).astype(images.dtype))
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(images, training=True)


def export(name: str, dtype: str, folder: Path) -> None:
    """Writes the model, an input, a cotangent, and TensorFlow's output and gradient."""
    library, architecture = name.split(".")
    keras = importlib.import_module(library)
    keras.backend.clear_session()
    keras.backend.set_floatx(dtype)
    keras.mixed_precision.set_global_policy(dtype)
    keras.utils.set_random_seed(0)
    generator = np.random.default_rng(0)
    shape = (SIDES[name], SIDES[name], 3)
    images = generator.uniform(0, 255, (16, *shape)).astype(dtype)
    build = getattr(keras.applications, architecture)
    model = build(weights=None, input_shape=shape, classes=10, classifier_activation=None)
    calibrate(keras, model, images, generator)
    with contextlib.redirect_stdout(io.StringIO()):
        (model.export if library == "keras" else model.save)(str(folder / "model"))

    x = tf.constant(images[:2])
    with tf.GradientTape(watch_accessed_variables=False) as tape:
        tape.watch(x)
        y = model(x, training=False)
    weights = tf.constant(generator.standard_normal(y.shape), y.dtype)
    for stem, array in {"input": x, "weights": weights, "output": y, "gradient": tape.gradient(y, x, weights)}.items():
        np.save(folder / f"{stem}.npy", array)


def compare(command: Path, folder: Path) -> tuple[bool, str]:
    """Whether the command agrees with TensorFlow, and by how much or why not."""
    files = {"input": "input", "weights": "weights", "output": "our_output", "gradient": "our_gradient"}
    flags = [part for flag, stem in files.items() for part in (f"--{flag}", folder / f"{stem}.npy")]
    run = subprocess.run([command, "grad", folder / "model", *flags], capture_output=True, text=True, check=False)
    if run.returncode != 0:
        return False, f"status {run.returncode}: {run.stderr.strip()}"
    errors = {}
    for kind in ("output", "gradient"):
        actual, expected = np.load(folder / f"our_{kind}.npy"), np.load(folder / f"{kind}.npy")
        if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
            return False, f"the {kind} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
        errors[kind] = np.abs(actual - expected).max() / np.abs(expected).max()
    report = ", ".join(f"{kind} off by {error:.1e}" for kind, error in errors.items())
    return all(error <= TOLERANCES[expected.dtype.name] for error in errors.values()), report


def main() -> bool:
    """Whether any model failed."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--command", type=Path, help="the tapegrad command")
    parser.add_argument("--dtype", choices=TOLERANCES, help="by default float32, but for sensitive models")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the exports for the next run")
    parser.add_argument("names", nargs="*", metavar="NAME")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(SIDES):
        parser.error(f"{', '.join(sorted(unknown))}: choose among {', '.join(SIDES)}")
    tf.get_logger().setLevel("ERROR")

    failed = False
    for name in arguments.names or SIDES:
        dtype = arguments.dtype or ("float64" if name in SENSITIVE else "float32")
        with tempfile.TemporaryDirectory() as scratch:
            folder = (arguments.keep or Path(scratch)) / dtype / name
            if not (folder / "gradient.npy").exists():
                folder.mkdir(parents=True, exist_ok=True)
                export(name, dtype, folder)
            if arguments.command:
                agrees, report = compare(arguments.command, folder)
                failed |= not agrees
                print(f"{'ok  ' if agrees else 'FAIL'} {name}: {report}", flush=True)
            else:
                graph = saved_graph.read(folder / "model").meta_graphs[0]
                print(f"{name}:", *saved_graph.reachable_ops(graph, ["serving_default"]), flush=True)
    return failed


if __name__ == "__main__":
    sys.exit(main())
