"""Saves the models of signatures.cpp in stored/signatures_*/.

Usage: python store_signatures.py

What they compute is plain from their code, so no results are stored.
"""

import os
import shutil
from collections import namedtuple
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")

import keras
import saved_graph
import tensorflow as tf
import tf_keras

STORED = Path(__file__).resolve().parent / "stored"
Pair = namedtuple("Pair", "x t")


def store(name: str, save: Callable[[str], Any]) -> Path:
    folder = STORED / f"signatures_{name}"
    shutil.rmtree(folder, ignore_errors=True)
    save(str(folder))
    saved_graph.slim(folder)
    (folder / "keras_metadata.pb").unlink(missing_ok=True)
    return folder


def spec(name: str | None = None, width: int = 1, dtype: tf.DType = tf.float32) -> tf.TensorSpec:
    return tf.TensorSpec([None, width], dtype, name)


def store_functions() -> None:
    """Each gives x - t, unless it has other inputs."""
    functions = {
        "serving_default": (lambda x, t: x - t, [spec(), spec()]),
        "sorted": (lambda t, x: x - t, [spec(), spec()]),
        "renamed": (lambda a, b: a - b, [spec("x"), spec("t")]),
        "in_list": (lambda both: both[0] - both[1], [[spec("x"), spec("t")]]),
        "in_named_tuple": (lambda pair: pair.x - pair.t, [Pair(spec("x"), spec("t"))]),
        "list_in_dict": (lambda d: d["k"][0] - d["k"][1], [{"k": [spec("x"), spec("t")]}]),
        "after_dict": (lambda d, t: d["x"] - t, [{"x": spec("x")}, spec()]),
        "in_dict": (lambda d: d["a"] - d["b"], [{"a": spec("x"), "b": spec("t")}]),
        "other_shapes": (lambda x, t: x - t, [spec(width=2), spec()]),
        "other_kinds": (lambda x, t: x - tf.cast(t, tf.float32), [spec(), spec(dtype=tf.int32)]),
        "eleven": (lambda *xs: list(xs), [spec(f"x{index}") for index in range(11)]),
        "eleven_in_dict": (lambda d: d["x10"] - d["x9"], [{f"x{index}": spec(f"x{index}") for index in range(11)}]),
    }
    module = tf.Module()
    module.functions = {key: tf.function(f, input_signature=specs) for key, (f, specs) in functions.items()}
    signatures = dict(module.functions)
    signatures["unattached"] = tf.function(lambda x, t: x - t).get_concrete_function(spec(), spec())
    signatures["keywords"] = tf.function(lambda *, x, t: x - t).get_concrete_function(x=spec(), t=spec())
    loaded = tf.saved_model.load(str(store("functions", lambda path: tf.saved_model.save(module, path, signatures))))
    again = tf.Module()
    store("saved_again", lambda path: tf.saved_model.save(again, path, loaded.signatures["serving_default"]))


def store_keras() -> None:
    def model(package: Any, as_dict: bool) -> Any:
        x, t = package.Input((1,), name="x"), package.Input((1,), name="t")
        return package.Model({"x": x, "t": t} if as_dict else [x, t], package.layers.Subtract()([x, t]))

    for form in ("list", "dict"):
        store(f"keras2_{form}", model(tf_keras, form == "dict").save)
        store(f"keras3_{form}", model(keras, form == "dict").export)


def store_lost_rule() -> None:
    """The output is scale * x + z, where scale is 3."""

    @tf.custom_gradient
    def reversing(x: tf.Tensor) -> Any:
        return tf.identity(x), lambda upstream: -upstream

    module = tf.Module()
    module.scale = tf.Variable(3.0)
    module.serve = tf.function(lambda x, z: module.scale * reversing(x) + z, input_signature=[spec(), spec()])
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    store("lost_rule", lambda path: tf.saved_model.save(module, path, module.serve, options))


if __name__ == "__main__":
    tf.get_logger().setLevel("ERROR")
    store_functions()
    store_keras()
    store_lost_rule()
