"""Saves the models of keras_models.cpp in keras_models/, each with what the Keras that wrote it computes.

Usage: python store_keras_models.py PACKAGE [FOLDER]

PACKAGE is keras, tf_keras or tensorflow.keras, of any version that this Python has. The stored files are from Keras
3.16, tf_keras 2.22, Keras 2.13 (less its .h5 files) and Keras 2.2.4, which needs Python 3.7.
"""

import importlib
import json
import os
import struct
import sys
import zipfile
from pathlib import Path

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")

import numpy as np

keras = importlib.import_module(sys.argv[1])
layers = keras.layers
Model, Sequential = keras.models.Model, keras.models.Sequential
FOLDER = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).resolve().parent / "keras_models"
VERSION_TEXT = getattr(keras, "__version__", None) or importlib.import_module("keras").__version__
VERSION = tuple(int(part) for part in VERSION_TEXT.split(".")[:2])
IS_EARLY = VERSION < (2, 4)
random = np.random.RandomState(0)


def reals(*shape):
    return random.normal(size=shape).astype("float32")


def nested():
    """Shared layers and models, a frozen layer and a frozen model within another, and states passed by keyword."""
    shared = layers.Dense(3, activation="tanh", name="shared")
    frozen = Sequential(
        [layers.Dense(3, input_shape=(3,), name="a"), layers.BatchNormalization(name="b")], name="frozen"
    )
    frozen.add(layers.Dense(3, name="c"))
    frozen.trainable = False
    x = layers.Input((3,), name="x")
    held = layers.Dense(3, name="held")
    y = layers.Dense(3, name="last")(layers.BatchNormalization(name="norm")(held(frozen(x))))
    block = Model(x, [y, layers.Dense(3, name="side")(y)], name="block")
    held.trainable = False

    right, left = layers.Input((3,), name="right"), layers.Input((3,), name="left")
    steps = layers.Input((None, 2), name="steps")
    first, second = block(shared(left))
    third, fourth = block(shared(shared(right)))
    state = [layers.Add(name="h")([first, fourth]), layers.Multiply(name="c")([second, third])]
    sequence = layers.LSTM(3, return_sequences=True, name="lstm")(steps, initial_state=state)
    return Model([right, steps, left], [sequence, third]), [reals(4, 3), reals(4, 5, 2), reals(4, 3)]


def masked():
    """A mask that enters and leaves nested models, and a model in a wrapper."""
    embed = Sequential(
        [
            layers.Embedding(6, 3, mask_zero=True, input_length=None, input_shape=(5,))
            if VERSION < (3, 0)
            else layers.Embedding(6, 3, mask_zero=True)
        ],
        name="embed",
    )
    x = layers.Input((5, 3))
    recur = Model(x, layers.SimpleRNN(2, return_sequences=True)(x), name="recur")
    each = Sequential([layers.Dense(3, input_shape=(2,)), layers.BatchNormalization(), layers.Dense(2)])
    tokens = layers.Input((5,), name="tokens")
    y = layers.TimeDistributed(each, name="each")(recur(embed(tokens)))
    y = layers.Bidirectional(layers.GRU(2), name="both")(y)
    return Model(tokens, y), [np.array([[1, 2, 3, 0, 0], [0, 4, 5, 1, 0], [2, 2, 1, 3, 4]], "float32")]


def sequential():
    """No input layer of its own, a Sequential model first, and more layers of a class than there are digits."""
    first = Sequential([layers.Dense(2, input_shape=(3,), activation="tanh", name="first")], name="start")
    return Sequential([first] + [layers.Dense(2, use_bias=False) for _ in range(11)]), [reals(4, 3)]


def tied():
    """Dictionaries, one layer in two models, a layer's several outputs, and three dtype policies."""
    both = layers.Dense(2, name="both")
    u, v = layers.Input((2,), name="u"), layers.Input((2,), name="v")
    inner = Model(
        {"q": u, "p": v}, layers.Subtract()([Sequential([both])(u), layers.Dense(2, name="own")(v)]), name="inner"
    )
    a, b = layers.Input((2,), name="a"), layers.Input((2,), name="b", dtype="float64")
    y = inner({"q": layers.Dense(2, name="before")(both(a)), "p": layers.Dense(2, name="narrow")(b)})
    wide = layers.Dense(2, dtype="float64", name="wide")(layers.Dense(2, name="after")(y))
    _, h, c = layers.LSTM(2, return_state=True, name="lstm")(layers.RepeatVector(2)(y))
    return Model({"z": a, "y": b}, {"n": wide, "m": c, "k": h}), [reals(3, 2).astype("float64"), reals(3, 2)]


def custom():
    """A Lambda, a class with weights in a nested model, and a class that is called as one of Keras's is."""

    class Scale(layers.Layer):
        def __init__(self, power=2, **settings):
            super().__init__(**settings)
            self.power = power

        def build(self, shape):
            self.factor = self.add_weight(name="factor", shape=(shape[-1],))

        def call(self, x, shift=0.0):
            return x**self.power * self.factor + shift

        def get_config(self):
            return {**super().get_config(), "power": self.power}

    @keras.utils.register_keras_serializable("Mine")
    class Dense(layers.Dense):
        def call(self, x):
            return -super().call(x)

    x = layers.Input((2,))
    inner = Model(x, layers.Dense(2)(Scale(3, name="scale")(layers.Dense(2)(x), shift=0.5)), name="inner")
    x = layers.Input((2,), name="x")
    y = layers.Lambda(lambda t: 2 * t, name="twice")(layers.Dense(2, name="plain")(x))
    return Model(x, layers.Dense(1, name="end")(Dense(2, name="negated")(inner(y)))), [reals(3, 2)]


def write_safetensors(path, arrays, metadata):
    header, data = {"__metadata__": metadata}, b""
    for name, array in arrays.items():
        span = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": f"F{8 * array.itemsize}", "shape": array.shape, "data_offsets": span}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + data)


def deflate(path):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)


def store(make):
    model, inputs = make()
    for layer in model.layers:
        layer.set_weights(
            [
                random.uniform(0.2, 1, w.shape) * (random.choice([-1, 1], w.shape) if w.ndim > 1 else 1)
                for w in layer.get_weights()
            ]
        )
    if make is tied:
        outputs = [y for _, y in sorted(model.predict({"y": inputs[0], "z": inputs[1]}, verbose=0).items())]
    elif len(inputs) > 1:
        outputs = model.predict(inputs, verbose=0)
    else:
        outputs = [model.predict(inputs[0], verbose=0)]
    stem = "{}_{}_{}".format(make.__name__, *VERSION)
    arrays = {f"input {i}": x for i, x in enumerate(inputs)}
    arrays.update({f"output {i}": y for i, y in enumerate(outputs)})
    trained = {id(w): int(np.prod([int(n) for n in w.shape])) for w in model.trainable_weights}
    # An early config does not say that a model is frozen.
    write_safetensors(
        FOLDER / f"{stem}.safetensors", arrays, {} if IS_EARLY else {"trainable": str(sum(trained.values()))}
    )
    model.save(str(FOLDER / f"{stem}.h5"))
    if VERSION >= (2, 13):
        model.save(str(FOLDER / f"{stem}.keras"))
        deflate(FOLDER / f"{stem}.keras")


FOLDER.mkdir(exist_ok=True)
for case in (nested, masked, sequential) + (() if IS_EARLY else (tied, custom)):
    store(case)
