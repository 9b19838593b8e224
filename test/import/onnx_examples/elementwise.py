"""Arithmetic, comparisons, logic and elementary functions."""

import numpy as np
from onnx_harness import Examples, integers, normal, uniform

examples = Examples()
add = examples.add

SPECIAL = np.float32([-np.inf, -1.5, -0.0, 0.5, 2.5, np.inf, np.nan])

for op in ("Add", "Sub", "Mul", "Div"):
    add(op, op, [normal(2, 1, 3), uniform(1, 2, 2, 1)])
    add(f"{op} of rank 0", op, [normal(), uniform(1, 2)], opset=7)
    add(f"{op} of nothing", op, [normal(0, 3), normal(3)], opset=13)
    add(f"{op} int32", op, [np.int32([7, -7, 7, -7, 0]), np.int32([2, 2, -2, -2, 3])])
    add(f"{op} int8", op, [np.int8([127, -128, 100, -7]), np.int8([3, 5, -100, 2])], reference=op != "Div")
    add(f"{op} uint16", op, [np.uint16([65535, 3, 300]), np.uint16([2, 5, 300])], reference=op != "Div")

for op, function in (("Add", np.add), ("Div", np.divide), ("Pow", np.power), ("Less", np.less)):
    a, b = uniform(1, 2, 2, 3, 3), uniform(1, 2, 3)
    add(f"{op} from an axis", op, [a, b], opset=1, broadcast=1, axis=1, expected=[function(a, b[:, None])])
    add(f"{op} at the end", op, [a, b], opset=6, broadcast=1, expected=[function(a, b)])

for dtype in (np.int8, np.int64):
    for fmod in (0, 1):
        add(f"Mod {dtype.__name__} {fmod}", "Mod", [dtype([7, -7, 7, -7, 6]), dtype([3, 3, -3, -3, -3])], fmod=fmod)
add("Mod floating", "Mod", [np.float32([7.5, -7.5, 7.5, 0]), np.float32([2, 2, -2, 3])], fmod=1)

for exponent in (2, 3, 0.5, -1):
    add(f"Pow to {exponent}".replace("-", "minus "), "Pow", [uniform(1, 2, 3), np.float32(exponent)])
add("Pow that adds axes", "Pow", [uniform(1, 2, 3), np.float32([[2]])])
add("Pow of negative bases", "Pow", [np.float32([-2, -3, 0]), np.int64([3, -2, 0])])
add("Pow to float64", "Pow", [uniform(1, 2, 3), normal(3, dtype=np.float64)])
add("Pow of integers to fractions", "Pow", [np.int32([2, 10, 7]), np.float32([0.5, 1.5, -1])])
add("Pow of integers", "Pow", [np.int32([2, -1, 1, -3, -1, 0]), np.int64([-1, -3, -2, 3, -2, 0])])
add("Pow to uint32", "Pow", [np.float32([2, 3]), np.uint32([3, 4])], expected=[np.float32([8, 81])])

for op in ("Neg", "Abs", "Sign"):
    add(op, op, [normal(4)])
    add(f"{op} int8", op, [np.int8([-128, -3, 0, 127])])
for op in ("Abs", "Sign"):
    add(f"{op} uint8", op, [np.uint8([0, 3, 255])])
    add(f"{op} uint64", op, [np.uint64([0, 3, 2**63 + 5])])

for op in ("Sum", "Mean", "Max", "Min"):
    add(f"{op} of one", op, [normal(3)])
    add(f"{op} of three", op, [normal(2, 1), normal(3), normal()])
for op in ("Max", "Min"):
    add(f"{op} uint32", op, [np.uint32([1, 4_000_000_000]), np.uint32([2])])
    add(f"{op} with NaN", op, [SPECIAL, np.float32(1)], gradient=False)

add("Clip by attributes", "Clip", [normal(6)], opset=6, min=-0.5, max=0.25)
add("Clip by one attribute", "Clip", [SPECIAL], opset=6, min=0.25, gradient=False)
add("Clip", "Clip", [normal(6), np.float32(-0.5), np.float32(0.25)], opset=11)
add("Clip from below", "Clip", [SPECIAL, np.float32(0.25)], gradient=False)
add("Clip from above", "Clip", [normal(6), None, np.float32(0.25)])
add("Clip without bounds", "Clip", [normal(3)])
add("Clip by crossed bounds", "Clip", [normal(6), np.float32(0.5), np.float32(-0.5)])
add("Clip int8", "Clip", [np.int8([-128, 0, 127]), None, np.int8(5)])
add("Clip int64", "Clip", [np.int64([-(2**62), 0, 2**62 + 1]), np.int64(-1)])

for op in ("Floor", "Ceil", "Round"):
    add(op, op, [SPECIAL], gradient=False)
FUNCTIONS = "Reciprocal Exp Log Sqrt Erf Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh"
for op in FUNCTIONS.split():
    add(op, op, [uniform(0.1, 0.9, 3)])
add("Acosh", "Acosh", [uniform(1.1, 3, 3)])

for op in ("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"):
    add(op, op, [SPECIAL, np.float32([[0.5], [np.nan]])])
    add(f"{op} int16", op, [np.int16([-300, 5, 300]), np.int16(5)])
add("Equal booleans", "Equal", [np.array([True, False]), np.array(True)])
add("IsNaN", "IsNaN", [SPECIAL])
for above in (0, 1):
    for below in (0, 1):
        add(f"IsInf {above} {below}", "IsInf", [SPECIAL], detect_positive=above, detect_negative=below)
for op in ("And", "Or", "Xor"):
    add(op, op, [np.array([True, False]), np.array([[True], [False]])])
add("Not", "Not", [np.array([True, False])])
add("Where", "Where", [np.array([[True], [False]]), normal(3), normal()])
add("Where int16", "Where", [np.array([True, False]), np.int16([-300, 2]), np.int16(7)])

for dtype in (np.int8, np.uint8, np.uint16, np.int32, np.uint32, np.uint64):
    low = -100 if np.issubdtype(dtype, np.signedinteger) else 0
    for op in ("BitwiseAnd", "BitwiseOr", "BitwiseXor"):
        add(f"{op} {dtype.__name__}", op, [integers(low, 100, 3, dtype=dtype), integers(low, 100, 1, dtype=dtype)])
    add(f"BitwiseNot {dtype.__name__}", "BitwiseNot", [integers(low, 100, 3, dtype=dtype)])
for dtype in (np.uint8, np.uint16, np.uint32, np.uint64):
    x = np.full(3, np.iinfo(dtype).max - 4, dtype)
    counts = np.array([0, 3, np.iinfo(dtype).bits - 1], dtype)
    for direction in ("LEFT", "RIGHT"):
        add(f"BitShift {direction} {dtype.__name__}", "BitShift", [x, counts], direction=direction)

# Python's integers are exact, where a floating power is rounded.
bases, exponents = [3, 3, -7, 2**62 + 1, 5, -1, 0], [1, 39, 21, 1, -1, -3, 0]
exact = np.int64([int(base**exponent) for base, exponent in zip(bases, exponents, strict=True)])
add("Pow of integers to whole floats", "Pow", [np.int64(bases), np.float32(exponents)], expected=[exact])
roots = np.arange(2, 200)
add(
    "Pow of integers to their roots",
    "Pow",
    [np.stack([roots**4, roots**4 - 1]), np.float64(0.25)],
    expected=[np.stack([roots, roots - 1])],
)

for op in ("Expm1", "Log1p"):
    add(op, op, [uniform(-0.5, 2, 4)], opset=29, reference=True)
    add(f"{op} near zero", op, [np.float64([1e-7, -3e-8])], opset=29, reference=True)
dividends, divisors = np.float32([5.5, -5.5, 5.5, -5.5]), np.float32([2, 2, -2, -2])
add("Mod of floats by the floor", "Mod", [dividends, divisors], opset=28, reference=True)
for dtype in (np.int8, np.int32, np.int64):
    for direction in ("LEFT", "RIGHT"):
        shifts = [dtype([[-100], [100]]), dtype([-1, 0, 1, 7, 8, 31, 32, 63, 64])]
        name = f"BitShift {direction} of {dtype.__name__}"
        add(name, "BitShift", shifts, opset=28, direction=direction, reference=True)
