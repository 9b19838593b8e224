"""Casts between element types."""

import numpy as np
from onnx import TensorProto, helper
from onnx_harness import Examples, normal

examples = Examples()
add = examples.add

INTEGERS = (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)

for dtype in (*INTEGERS, np.bool_, np.float16, np.float32, np.float64):
    to, name = helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), dtype.__name__
    add(f"float32 to {name}", "Cast", [np.float32([0, 0.6, 3.7, 120.2])], to=to, gradient=False)
    add(f"int64 to {name}", "Cast", [np.int64([0, -1, 200, -40_000, 2**33 + 5])], to=to)
    add(f"like {name}", "CastLike", [np.int32([0, -3, 300]), np.zeros(0, dtype)])
for dtype in INTEGERS:
    x = np.array([np.iinfo(dtype).min, 1, np.iinfo(dtype).max], dtype)
    add(f"limits of {dtype.__name__} to float64", "Cast", [x], to=TensorProto.DOUBLE)
    add(f"limits of {dtype.__name__} to int16", "Cast", [x], to=TensorProto.INT16)
add("negative fractions to int32", "Cast", [np.float32([-0.6, -3.7])], to=TensorProto.INT32)
add("float64 to the top of uint64", "Cast", [np.float64([1.5e19])], to=TensorProto.UINT64)
add("NaN to bool", "Cast", [np.float32([np.nan, -0.0])], to=TensorProto.BOOL)
add("float32 to float64 with a slope", "Cast", [normal(3)], to=TensorProto.DOUBLE)
add("like with a slope", "CastLike", [normal(3), normal(2, dtype=np.float64)])


def add_rounding(name: str, source: str, to: int, values: list[float], rounded: list[float]) -> None:
    """Compares within the model, since the tolerance of a 16-bit type would hide a wrong last place."""
    count = len(values)
    text = f"""<ir_version: 9, opset_import: ["" : 19]>
        g ({source}[{count}] x, double[{count}] rounded) => (bool[{count}] same) {{
            short = Cast<to = {to}>(x)
            long = Cast<to = 11>(short)
            same = Equal(long, rounded)
        }}"""
    x = np.array(values, np.float32 if source == "float" else np.float64)
    examples.add_text(name, text, [x, np.float64(rounded)], expected=[np.ones(count, bool)])


# Ties, the ends of the range, and subnormal numbers.
HALF = [0, 0.1, -1 - 2**-11, 1 + 3 * 2**-11, 2 - 2**-12, 4, 65519, 65520, -3e38, np.inf, 2**-25, 3 * 2**-25, 1e-6]
with np.errstate(over="ignore"):
    for source in ("float", "double"):
        add_rounding(f"{source} rounds to float16", source, TensorProto.FLOAT16, HALF, list(np.float16(HALF)))
add_rounding(
    "float rounds to bfloat16",
    "float",
    TensorProto.BFLOAT16,
    [1 + 2**-8, -1 - 3 * 2**-8, 257.5, 3.4e38, 3 * 2**-134],
    [1, -1 - 2**-6, 258, np.inf, 2**-132],
)

for source, target in ((np.float32, "INT32"), (np.int64, "DOUBLE"), (np.int8, "UINT8"), (np.float32, "UINT32")):
    bits = source([[1, 100], [-3, 7]]) * source(2**56 if source is np.int64 else 1)
    add(f"BitCast to {target}", "BitCast", [bits], opset=26, to=getattr(TensorProto, target), reference=True)
