"""Saves model/ with TensorFlow. Each signature is a formula, in a shape that the command must cope with."""

import shutil
from pathlib import Path

import tensorflow as tf

SIGNATURES = {}
STATE = tf.Variable(1.0, dtype=tf.float64)


def signature(*shapes, dtype=tf.float64):
    def add(function):
        specs = [tf.TensorSpec(shape, dtype) for shape in shapes]
        SIGNATURES[function.__name__] = tf.function(function, input_signature=specs).get_concrete_function()

    return add


@signature([None, 3])
def serving_default(x):
    return {"y": x * x * x}


@signature([None, 3], [None, 3])
def two(a, b):
    return {"product": a * b, "scaled/a:b$c=d": 2 * a, "largest": tf.argmax(a, 1)}


@signature([None, 3])
def mixing(x):
    return {"y": x * tf.reduce_sum(x, 0)}


@signature([None, 3])
def total(x):
    return {"y": tf.reduce_sum(x * x * x)}


@signature([None, 3])
def stateful(x):
    return {"y": x * x * STATE.assign_add(1)}


@signature([None, 3], [])
def scaled(x, factor):
    return {"y": x * factor}


@signature([None])
def column(x):
    return {"y": x * x}


@signature([3])
def vector(x):
    return {"y": x * x}


@signature([2, 3])
def fixed(x):
    return {"y": x * x}


@signature([None, None, 2])
def sequence(x):
    return {"y": x * x}


@signature([None, None, None])
def image(x):
    return {"y": x * x}


@signature(None)
def any_rank(x):
    return {"y": x * x}


@signature([None, 2], dtype=tf.int32)
def integers(x):
    return {"y": x + 1}


if __name__ == "__main__":
    folder = Path(__file__).with_name("model")
    shutil.rmtree(folder, ignore_errors=True)
    module = tf.Module()
    module.state = STATE
    tf.saved_model.save(module, str(folder), SIGNATURES)
    (folder / "assets").rmdir()
    (folder / "fingerprint.pb").unlink()
