"""Has Python's safetensors write the files under stored/ that safetensors.cpp reads. Usage: store_safetensors.py"""

import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

FOLDER = Path(__file__).parent / "stored"


def main() -> None:
    arrays = {
        name: np.arange(6).reshape(2, 3).astype(name) for name in ("float32", "float64", "int32", "int64", "uint8")
    }
    for name in ("int8", "int16", "uint16", "uint32"):
        arrays[name] = np.array([np.iinfo(name).min, np.iinfo(name).max], name)
    arrays |= {
        "bool": np.array([True, False, True]),
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 3), np.float32),
        "float16": np.array([1.5, -65504, 2.0**-24, -np.inf, np.nan], np.float16),
        "bfloat16": np.array([1.5, -(2.0**127), 2.0**-133, np.inf, np.nan], ml_dtypes.bfloat16),
        "uint64": np.array([0, 2**53], np.uint64),
    }
    save_file(arrays, FOLDER / "types.safetensors", {"note": 'caf\u00e9 "noir"\n'})
    save_file(
        {"x": np.array([[1, 2]], np.float32), "y": np.array(3, np.int64)}, FOLDER / "pair.safetensors", {"k": "v"}
    )
    save_file({"x": np.array([0, 2**63], np.uint64)}, FOLDER / "uint64_large.safetensors")
    (FOLDER / "list.pickle").write_bytes(pickle.dumps([1.0, 2.0], protocol=2))


if __name__ == "__main__":
    main()
