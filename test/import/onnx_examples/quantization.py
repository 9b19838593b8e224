"""Integers that stand for real numbers."""

import numpy as np
from onnx import TensorProto
from onnx_harness import Examples, integers, normal, uniform

examples = Examples()
add = examples.add

add("quantize without a zero point", "QuantizeLinear", [np.float32([-1, 1, 3, 5, 999]), np.float32(2)], opset=10)
add("quantize to a stated type", "QuantizeLinear", [normal(6), np.float32(0.005)], output_dtype=TensorProto.INT8)
for dtype in (np.uint8, np.int8, np.uint16, np.int16):
    kind, low, high = dtype.__name__, np.iinfo(dtype).min, np.iinfo(dtype).max
    for name, shape, settings in [
        ("whole", (), {}),
        ("by axis", (2,), {"axis": -2}),
        ("by block", (2, 3), {"block_size": 2}),
    ]:
        scale, zero = uniform(0.5 / high, 2 / high, *shape), integers(0, 99, *shape, dtype=dtype)
        add(f"quantize {kind} {name}", "QuantizeLinear", [normal(2, 5), scale, zero], **settings)
        levels = integers(low, high, 2, 5, dtype=dtype)
        add(f"dequantize {kind} {name}", "DequantizeLinear", [levels, scale, zero], **settings)
add("dequantize int32", "DequantizeLinear", [integers(-99999, 99999, 3, dtype=np.int32), np.float32(0.01)], opset=10)

add("dynamic", "DynamicQuantizeLinear", [normal(2, 4)], outputs=3)
add("dynamic of positives", "DynamicQuantizeLinear", [uniform(1, 2, 4)], outputs=3)
add("dynamic of zeros", "DynamicQuantizeLinear", [np.zeros(3, np.float32)], outputs=3)

a, b = integers(0, 256, 2, 2, 3, dtype=np.uint8), integers(-64, 64, 3, 4, dtype=np.int8)
add("integer product", "MatMulInteger", [a, b])
add("integer product by column", "MatMulInteger", [a, b, np.uint8(7), integers(-9, 9, 4, dtype=np.int8)])
by_row = (a[0].astype(np.int32) - np.int32([[3], [200]])) @ b
add("integer product by row", "MatMulInteger", [a[0], b, np.uint8([3, 200])], expected=[by_row])
for dtype in (np.uint8, np.int8):
    left = [integers(0, 99, 2, 2, 3, dtype=dtype), np.float32(0.02), dtype(40)]
    right = [b, uniform(0.01, 0.05, 4), np.full(4, 3, np.int8)]
    add(f"quantized product {dtype.__name__}", "QLinearMatMul", [*left, *right, np.float32(0.01), dtype(9)])

# 2049 is no float16, nor 257 a bfloat16, so an output of those types must round them.
steps = np.int32([2049, 257, -3])
add(
    "dequantize to float32",
    "DequantizeLinear",
    [steps, np.float16(0.5)],
    opset=23,
    output_dtype=1,
    expected=[np.float32(steps / 2)],
    gradient=False,
)
for name, code, rounded in (("float16", 10, [2048, 257, -3]), ("bfloat16", 16, [2048, 256, -3])):
    text = f"""<ir_version: 11, opset_import: ["" : 23]>
        g (int32[3] x, float scale) => (int32[3] y) {{
            real = DequantizeLinear<output_dtype = {code}>(x, scale)
            y = Cast<to = 6>(real)
        }}"""
    examples.add_text(f"dequantize to {name}", text, [steps, np.float32(1)], expected=[np.int32(rounded)])
