"""Codes that are packed into words, and the types of fewer than 16 bits."""

import numpy as np
import onnx
import onnx.parser
from onnx import TensorProto, helper, numpy_helper
from onnx_harness import Examples, integers, normal, uniform

examples = Examples()

for name, radix, settings in [
    ("3 bits", 8, {"bits": 3}),
    ("groups", 3, {"radix": 3, "group_size": 5, "axis": 0}),
    ("long groups", 200, {"radix": 200, "group_size": 8}),
]:
    for word in (TensorProto.UINT8, TensorProto.UINT32):
        listed = ", ".join(f"{key} = {value}" for key, value in settings.items())
        text = f"""<ir_version: 14, opset_import: ["" : 29]>
            g (uint8[9, 9] x, int64 count) => (words, y) {{
                words = Pack<{listed}, output_type = {word}>(x)
                y = Unpack<{listed}>(words, count)
            }}"""
        examples.add_text(f"{name} in type {word}", text, [integers(0, radix, 9, 9, dtype=np.uint8), 9], reference=True)


def add(name: str, body: str, inputs: list, stored: dict | None = None, **options: object) -> None:
    """A model from x0, x1... to y, which is of an ordinary type, so that the test need not decode a small one."""
    declared = ", ".join(f"float{list(np.shape(x)) or ''} x{index}" for index, x in enumerate(inputs))
    model = onnx.parser.parse_model(f'<ir_version: 14, opset_import: ["" : 28]> g ({declared}) => (y) {{ {body} }}')
    model.graph.initializer.extend((stored or {}).values())
    examples.add_model(name, model, inputs, reference=True, **options)


def of_type(name: str, code: int, values: np.ndarray) -> TensorProto:
    return numpy_helper.from_array(values.astype(helper.tensor_dtype_to_np_dtype(code)), name)


FLOATING = {17: 8, 18: 8, 19: 8, 20: 8, 23: 4, 24: 8, 27: 6, 28: 6}
for code, bits in FLOATING.items():
    kind = TensorProto.DataType.Name(code).lower()
    every = np.arange(2**bits, dtype=np.uint8).view(helper.tensor_dtype_to_np_dtype(code))
    add(f"every {kind}", "y = Cast<to = 1>(w)", [], {"w": numpy_helper.from_array(every, "w")})
    values = np.unique(every.astype(np.float32)[np.isfinite(every.astype(np.float32))])
    # Ties and their neighbours, among the least values and the greatest.
    ties = (values[:-1] / 2 + values[1:] / 2)[[0, 1, len(values) // 2, len(values) // 2 + 3, -2, -1]]
    near = np.concatenate([ties, np.nextafter(ties, np.float32(0)), np.nextafter(ties, np.float32(np.inf))])
    # Scaled, so that the small ones count beside the large.
    rounded = "q = Cast<to = {}, {}>(x0) r = Cast<to = 1>(q) y = Div(r, x0)"
    if kind == "float8e8m0":
        for mode in ("up", "down", "nearest"):
            add(f"to {kind} {mode}", rounded.format(code, f'round_mode = "{mode}"'), [near], gradient=False)
        continue
    wide = np.concatenate([near, np.float32([1.03, 1.2, -3]) * values[-1]])
    for saturate in (0, 1):
        add(f"to {kind} saturate {saturate}", rounded.format(code, f"saturate = {saturate}"), [wide], gradient=False)

for code, low, high in ((21, 0, 16), (22, -8, 8), (25, 0, 4), (26, -2, 2), (17, 0, 1), (23, 0, 1)):
    kind = TensorProto.DataType.Name(code).lower()
    zero = {"z": of_type("z", code, integers(low, high, 2))}
    body = """q = QuantizeLinear<axis = 0>(x0, x1, z) t = Transpose(q) y = DequantizeLinear<axis = 1>(t, x1, z)"""
    add(f"quantize to {kind}", body, [normal(2, 7), uniform(0.1, 0.3, 2)], zero)
    if high > 1:
        weights = {"w": of_type("w", code, integers(low, high, 3, 5))}
        body = "v = DequantizeLinear<block_size = 4>(w, x1) y = MatMul(x0, v)"
        add(f"weights of {kind}", body, [normal(2, 3), uniform(0.1, 0.3, 3, 2)], weights)
        body = f"n = Cast<to = 7>(x0) q = Cast<to = {code}>(n) y = Cast<to = 6>(q)"
        add(f"wrap into {kind}", body, [np.float32([-9, -1, 0, 3, 8, 17])])
for code, values in ((22, [-8, 7, -1]), (26, [1, -2, 0, -1, 1]), (17, [0.5, -448]), (27, [0.125, -7.5, 3])):
    listed = {"w": helper.make_tensor("w", code, [len(values)], values)}
    add(f"listed {TensorProto.DataType.Name(code).lower()}", "y = Cast<to = 1>(w)", [], listed)
# In float16 the first quotient is 2.5, which is rounded down.
for precision in (1, 10):
    body = f"y = QuantizeLinear<precision = {precision}>(x0, x1)"
    add(f"quantize in type {precision}", body, [np.float32([2.5004, 7]), np.float32(1)])
