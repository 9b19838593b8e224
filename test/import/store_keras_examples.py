"""Builds each keras_examples/FAMILY.txt as one model, and stores it with Keras's results in keras_stored/.

Usage: python store_keras_examples.py keras3|tf_keras|keras2 [--source FOLDER] [--target FOLDER] [FAMILY...]

keras2 is the standalone Keras 2.2.4, which needs TensorFlow 1 and Python 3.7. KERAS-FAMILY.zip holds the model in each
format that its Keras writes, and expected.safetensors.

A line of a family is the versions of Keras that run it (3, t or 2), and an expression over the layers and the inputs
below. {{a|b}} makes a line of each choice. Every tensor of its value is an output of the model. A line such as
"# Formats: keras" narrows the formats, and a family whose name starts with "stateful" has a fixed batch.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import re
import struct
import sys
import tempfile
import warnings
import zipfile
import zlib
from pathlib import Path
from typing import Any, Iterator  # noqa: UP035

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="", TF_ENABLE_ONEDNN_OPTS="1")
warnings.simplefilter("ignore")

import numpy as np  # noqa: E402
import tensorflow as tf  # noqa: E402

HERE = Path(__file__).resolve().parent
MARKS = {"keras3": "3", "tf_keras": "t", "keras2": "2"}
SHAPES = {
    "v": (4,),
    "w": (4,),
    "h": (2,),
    "c": (2,),
    "x": (5, 3),
    "y": (5, 3),
    "z": (4, 3),
    "grid": (3, 3),
    "wave": (24,),
    "image": (4, 5, 2),
    "deep": (3, 3, 4),
    "pixels": (2, 2, 3),
    "volume": (3, 2, 4, 2),
}


def example_inputs() -> dict[str, np.ndarray]:
    random = np.random.RandomState(0)
    inputs = {name: random.normal(size=(2, *shape)) for name, shape in SHAPES.items()}
    inputs["wide"] = random.normal(size=(2, 8)) * 4
    inputs["unit"] = random.uniform(0.1, 0.9, size=(2, 4))
    # Steps of zeros at the start, in the middle and at the end, in other places for each.
    for name, kept in (("p", [[1, 1, 0, 1, 0], [0, 1, 1, 1, 1]]), ("q", [[1, 0, 1, 1, 0], [0, 1, 1, 0, 0]])):
        inputs[name] = random.normal(size=(2, 5, 3)) * np.array(kept)[..., None]
    inputs = {name: values.astype(np.float32) for name, values in inputs.items()}
    inputs["tokens"] = np.array([[3, 1, 0, 4, 0], [2, 2, 5, 1, 3]], np.int32)
    inputs["token"] = np.array([[2], [0]], np.int32)
    inputs["seen"] = random.uniform(size=(2, 5, 4)) < 0.7
    inputs["seen"][0, 1] = False
    return inputs


def expressions(path: Path, mark: str) -> Iterator[str]:
    for line in re.sub(r"\n +", " ", path.read_text()).splitlines():
        marks, _, expression = line.partition(" ")
        if line.startswith("#") or mark not in marks:
            continue
        pieces = re.split(r"\{\{(.*?)\}\}", expression.strip())
        choices = [piece.split("|") if index % 2 else [piece] for index, piece in enumerate(pieces)]
        yield from map("".join, itertools.product(*choices))


def flattened(value: Any) -> list[Any]:
    return [leaf for item in value for leaf in flattened(item)] if isinstance(value, (list, tuple)) else [value]


def with_gradients(outputs: list[Any], inputs: dict[str, Any], gradient: Any) -> list[Any]:
    """Each output, with the gradients of its elements weighted by cos(0), cos(1) and so on."""
    results = []
    for y in outputs:
        slopes = {}
        for name, x in inputs.items():
            if x.dtype.is_floating and y.dtype.is_floating:
                weights = tf.reshape(tf.cos(tf.cast(tf.range(tf.size(y)), tf.float64)), tf.shape(y))
                slope = flattened(gradient(y, x, tf.cast(weights, y.dtype)))[0]
                slopes[name] = tf.zeros_like(x) if slope is None else tf.convert_to_tensor(slope)
        results.append((y, slopes))
    return results


def safetensors(arrays: dict[str, np.ndarray], metadata: dict[str, str]) -> bytes:
    header: dict[str, Any] = {"__metadata__": metadata}
    data = b""
    for name, array in arrays.items():
        dtype = "BOOL" if array.dtype == bool else f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + array.nbytes]}
        data += array.tobytes()
    text = json.dumps(header, separators=(",", ":")).encode()
    return struct.pack("<Q", len(text)) + text + data


class Family:
    """The inputs and the names that a family's expressions share."""

    def __init__(self, keras: Any, stateful: bool) -> None:
        self.names = {name: getattr(keras.layers, name) for name in dir(keras.layers) if name[0].isupper()}
        self.names.update(keras=keras, tf=tf, np=np, ops=getattr(keras, "ops", None), twice=lambda f, x: f(f(x)))
        self.names.update(adapted=self.adapted, cudnn=self.cudnn, model=self.model)
        self.keras, self.stateful = keras, stateful
        self.values = example_inputs()
        self.inputs: dict[str, Any] = {}
        self.fixed: list[Any] = []
        self.stand_ins: list[tuple[Any, Any]] = []
        self.reference: Any = None

    def evaluate(self, expression: str) -> tuple[list[Any], list[str]]:
        """Its tensors, and the names of the inputs that it uses."""
        words = re.findall(r"(?<![\w.])\w+", re.sub(r'"[^"]*"', "", expression))
        names = sorted(self.values.keys() & words)
        for name in names:
            values = self.values[name]
            shape = (len(values) if self.stateful else None, *values.shape[1:])
            if name not in self.inputs:
                self.inputs[name] = self.keras.Input(batch_shape=shape, dtype=values.dtype.name, name=name)
        self.reference = None
        return flattened(eval(expression, {**self.names, **self.inputs})), names

    def adapted(self, layer: Any, x: Any) -> Any:
        layer.adapt(next(self.values[name] for name, known in self.inputs.items() if known is x))
        self.fixed.append(layer)
        return layer(x)

    def model(self, shape: tuple[int, ...], function: Any) -> Any:
        inner = self.keras.Input(shape)
        return self.keras.Model(inner, function(inner))

    def cudnn(self, kind: str, x: Any, **options: Any) -> Any:
        """A cuDNN layer needs a GPU, so the results are those of the layer to which Keras converts its weights."""
        from tf_keras.src.layers.rnn import cudnn_gru, cudnn_lstm

        layer = {"GRU": cudnn_gru.CuDNNGRU, "LSTM": cudnn_lstm.CuDNNLSTM}[kind](2, **options)
        self.stand_ins.append((layer, self.names[kind](2, **options)))
        self.reference = self.stand_ins[-1][1](x)
        return layer(x)

    def randomize(self, model: Any, expression: str) -> None:
        random = np.random.RandomState(zlib.crc32(expression.encode()))
        fixed = [id(weight) for layer in self.fixed for weight in layer.weights]
        assigned = []
        for weight in model.weights + [weight for layer, _ in self.stand_ins for weight in layer.weights]:
            if id(weight) in fixed or "float" not in str(weight.dtype):
                continue
            # Few distinct values compress well.
            values = (random.randint(-8, 8, size=tuple(weight.shape)) + 0.5) / 8
            values = np.abs(values) if re.search("variance|stddev|kernel_scale", weight.name) else values
            assigned.append((weight, np.asarray(values, "float64" if "64" in str(weight.dtype) else "float32")))
        if tf.executing_eagerly():
            for weight, values in assigned:
                weight.assign(values)
        else:
            self.keras.backend.batch_set_value(assigned)
        while self.stand_ins:
            from tf_keras.src.saving.legacy.hdf5_format import preprocess_weights_for_loading

            layer, stand_in = self.stand_ins.pop()
            stand_in.set_weights(preprocess_weights_for_loading(stand_in, layer.get_weights()))

    def results(self, model: Any, names: list[str]) -> list[tuple[np.ndarray, dict[str, np.ndarray]]]:
        """Each output with its gradients. A stateful model gives those of its second call, without gradients."""
        values = [self.values[name] for name in names]
        if self.stateful:
            model.predict_on_batch(values)
            return [(np.asarray(y), {}) for y in flattened(model.predict_on_batch(values))]
        if not tf.executing_eagerly():
            slopes = with_gradients(model.outputs, dict(zip(names, model.inputs)), tf.gradients)  # noqa: B905
            return self.keras.backend.get_session().run(slopes, dict(zip(model.inputs, values)))  # noqa: B905
        inputs = {name: tf.constant(self.values[name]) for name in names}
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([x for x in inputs.values() if x.dtype.is_floating])
            outputs = model(list(inputs.values()) if len(names) > 1 else inputs[names[0]], training=False)
        slopes = with_gradients([tf.convert_to_tensor(y) for y in flattened(outputs)], inputs, tape.gradient)
        return tf.nest.map_structure(np.asarray, slopes)


def store(keras: Any, source: Path, mark: str, target: Path) -> bool:
    """Whether Keras ran every example. The others are stored in any case."""
    keras.backend.clear_session()
    if not tf.executing_eagerly():
        # Optimizing the growing graph for each run would take minutes.
        config = tf.ConfigProto()
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.place_pruned_graph = True
        keras.backend.set_session(tf.Session(config=config))
    family = Family(keras, stateful=source.stem.startswith("stateful"))
    outputs: list[Any] = []
    arrays: dict[str, np.ndarray] = {}
    labels: dict[str, str] = {}
    used: set[str] = set()
    complete = True
    for expression in expressions(source, mark):
        try:
            tensors, names = family.evaluate(expression)
            run = tensors if family.reference is None else flattened(family.reference)
            model = keras.Model([family.inputs[name] for name in names], run)
            family.randomize(model, expression)
            results = family.results(model, names)
        except Exception as error:
            message = " ".join(str(error).split())
            print(f"{source.stem}: {expression}: {type(error).__name__}: {message[:300]}", flush=True)
            complete = False
            continue
        used.update(names)
        for index, (value, gradients) in enumerate(results):
            labels[str(len(outputs))] = f"{expression}, output {index}" if index else expression
            arrays[str(len(outputs))] = value
            arrays.update({f"{len(outputs)}/{name}": slope for name, slope in gradients.items()})
            outputs.append(tensors[index])
    if not outputs:
        return complete
    arrays.update({name: family.values[name] for name in sorted(used)})
    whole = keras.Model([family.inputs[name] for name in sorted(used)], outputs)

    members = {"expected.safetensors": safetensors(arrays, labels)}
    with tempfile.TemporaryDirectory() as folder:
        endings = re.search(r"^# Formats: (.*)$", source.read_text(), re.MULTILINE)
        for ending in endings[1].split() if endings else ["h5"] if mark == "2" else ["h5", "keras"]:
            path = Path(folder) / f"model.{ending}"
            whole.save(str(path))
            members[path.name] = path.read_bytes()
    with zipfile.ZipFile(target, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, 9)
    print(f"{target.stem}: {len(outputs)} outputs in {target.stat().st_size // 1000} KB", flush=True)
    return complete


def main() -> bool:
    """Whether any example failed."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keras", choices=MARKS)
    parser.add_argument("families", nargs="*")
    parser.add_argument("--source", type=Path, default=HERE / "keras_examples")
    parser.add_argument("--target", type=Path, default=HERE / "keras_stored")
    options = parser.parse_intermixed_args()
    keras = __import__("tf_keras" if options.keras == "tf_keras" else "keras")
    sources = [options.source / f"{name}.txt" for name in options.families] or sorted(options.source.glob("*.txt"))
    stored = [
        store(keras, source, MARKS[options.keras], options.target / f"{options.keras}-{source.stem}.zip")
        for source in sources
    ]
    return not all(stored)


if __name__ == "__main__":
    sys.exit(main())
