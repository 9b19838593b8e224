"""Saves the files of keras_files.cpp in hdf5_files/: one model, y = x @ [[1], [2]] + 3, stored in good and bad ways.

Usage: python store_hdf5_files.py

It needs h5py, and keras for the files that Keras itself writes.
"""

import json
import shutil
import zipfile
from pathlib import Path

import h5py
import keras
import numpy as np

FOLDER = Path(__file__).resolve().parent / "hdf5_files"
KERNEL = np.array([[1], [2]], "float32")
DENSE = {"name": "dense", "units": 1, "activation": "linear", "use_bias": True, "batch_input_shape": [None, 2]}


def plain(group):
    group["kernel"] = KERNEL


def store(name, add_kernel=plain, version="2.2.4", **options):
    with h5py.File(FOLDER / f"{name}.h5", "w", **options) as file:
        file.attrs["keras_version"] = np.bytes_(version)
        config = {"class_name": "Sequential", "config": [{"class_name": "Dense", "config": DENSE}]}
        file.attrs["model_config"] = np.bytes_(json.dumps(config))
        group = file.create_group("model_weights/dense")
        group.attrs["weight_names0"], group.attrs["weight_names1"] = np.bytes_(["kernel"]), np.bytes_(["bias"])
        group["bias"] = np.float32([3])
        add_kernel(group)


def dataset(**options):
    return lambda group: group.create_dataset("kernel", **options)


def link(target):
    return lambda group: group.__setitem__("kernel", target(group))


def virtual(group):
    layout = h5py.VirtualLayout((2, 1), "float32")
    layout[:] = h5py.VirtualSource("plain.h5", "model_weights/dense/kernel", (2, 1))
    group.create_virtual_dataset("kernel", layout)


def bomb(group):
    group.create_dataset("kernel", (1 << 30, 1), "float32", chunks=(16, 1), compression="gzip")[0] = 1


shutil.rmtree(FOLDER, ignore_errors=True)
FOLDER.mkdir()
store("plain")
store("compressed", dataset(data=KERNEL.astype(">f2"), compression="gzip", shuffle=True, fletcher32=True))
store("user_block", userblock_size=512, libver=("v110", "v110"))

store("external_link", link(lambda _: h5py.ExternalLink("plain.h5", "model_weights/dense/kernel")))
store("external_storage", dataset(shape=(2, 1), dtype="float32", external=[("plain.h5", 0, 8)]))
store("virtual", virtual)
store("plugin", dataset(data=KERNEL, compression="lzf"))
store("soft_link", link(lambda _: h5py.SoftLink("/model_weights/dense/bias")))
store("cycle", link(lambda group: group.parent))
store("unwritten", dataset(shape=(2, 1), dtype="float32"))
store("bomb", bomb)
store("missing_weight", lambda _: None)
store("wrong_shape", dataset(data=KERNEL.T))
store("keras_1", version="1.2.2")
with h5py.File(FOLDER / "data.h5", "w") as data:
    data["x"] = KERNEL


class Subclassed(keras.Model):
    def call(self, x):
        return x


Subclassed().save(FOLDER / "subclassed.keras")
model = keras.Sequential([keras.Input((2,), name="x"), keras.layers.Dense(1, name="dense")])
model.set_weights([KERNEL, np.float32([3])])
model.save_weights(FOLDER / "only.weights.h5")
model.save(FOLDER / "plain.keras")
model.save(FOLDER / "unpacked", zipped=False)
with zipfile.ZipFile(FOLDER / "bomb.keras", "w", zipfile.ZIP_DEFLATED) as archive:
    archive.writestr("config.json", " " * (10 << 20))
# As Keras 2 names groups on Windows.
shutil.copytree(FOLDER / "unpacked", FOLDER / "windows")
(FOLDER / "windows" / "metadata.json").write_text('{"keras_version": "2.15.0"}')
with h5py.File(FOLDER / "windows" / "model.weights.h5", "w") as weights:
    weights["layers\\dense/vars/0"], weights["layers\\dense/vars/1"] = KERNEL, np.float32([3])
