"""Reductions, searches and running sums."""

import numpy as np
from onnx_harness import Examples, integers, normal, uniform

examples = Examples()
add = examples.add

NO_AXES = np.zeros(0, np.int64)

KINDS = "Sum Prod SumSquare Mean L1 L2 LogSum LogSumExp Max Min"
for kind in KINDS.split():
    op = f"Reduce{kind}"
    add(f"{op} by attribute", op, [uniform(0.5, 2, 2, 3, 2)], opset=11, axes=[-1, 0], keepdims=0)
    add(f"{op} by input", op, [uniform(0.5, 2, 2, 3, 2), np.array([0, -1])], opset=18)
    add(f"{op} of one axis", op, [uniform(0.5, 2, 2, 3), np.array([-2])], keepdims=0)
    add(f"{op} of all", op, [uniform(0.5, 2, 2, 3)], keepdims=0)
    add(f"{op} of an empty list", op, [uniform(0.5, 2, 2, 3), NO_AXES])
    add(f"{op} of no axes", op, [uniform(0.5, 2, 3), NO_AXES], noop_with_empty_axes=1)
    add(f"{op} of rank 0", op, [uniform(0.5, 2)])
    if kind != "Mean":
        add(f"{op} of no elements", op, [normal(2, 0), np.array([1])])
    low = 1 if kind.startswith("Log") else -9
    add(f"{op} int32", op, [integers(low, 9, 3, 3, dtype=np.int32), np.array([1])], opset=18)
add("ReduceSum 13", "ReduceSum", [normal(2, 3), np.array([1])], opset=13)
add("ReduceLogSumExp of large values", "ReduceLogSumExp", [np.float32([500, 501])])
for op in ("ReduceMax", "ReduceMin"):
    add(f"{op} of booleans", op, [np.array([[True, False], [True, True], [False, False]]), np.array([1])])
    add(f"{op} int8", op, [np.int8([[-128, 5], [127, 6]]), np.array([1])])
    add(f"{op} of no int8", op, [np.zeros((2, 0), np.int8), np.array([1])], reference=True)

TIES = np.float32([[1, 3, 3, 1], [2, 2, 0, 0], [1, 3, 0, 1]])
for op in ("ArgMax", "ArgMin"):
    add(op, op, [TIES], opset=11)
    add(f"{op} last", op, [TIES], axis=-1, keepdims=0, select_last_index=1)
    add(f"{op} int8", op, [TIES.astype(np.int8)], select_last_index=1)

for exclusive in (0, 1):
    for reverse in (0, 1):
        add(
            f"CumSum {exclusive} {reverse}",
            "CumSum",
            [normal(3, 2), np.int32(-2)],
            exclusive=exclusive,
            reverse=reverse,
        )
add("CumSum int32", "CumSum", [integers(-9, 9, 4, dtype=np.int32), np.array([0])])

add("TopK by attribute", "TopK", [normal(2, 4)], opset=9, outputs=2, k=2)
add("TopK", "TopK", [normal(4, 2), np.array([3])], opset=10, outputs=2, axis=0)
add("TopK of none", "TopK", [normal(2, 4), np.array([0])], outputs=2)
for largest in (0, 1):
    add(f"TopK with ties {largest}", "TopK", [TIES.astype(np.int64), np.array([3])], outputs=2, largest=largest)

for flag in (0, 1):
    add(
        f"CumProd {flag}",
        "CumProd",
        [normal(2, 4), np.int64(-1)],
        opset=26,
        exclusive=flag,
        reverse=flag,
        reference=True,
    )
add("CumProd with zeros", "CumProd", [np.float32([2, 0, 3, 0]), np.int64(0)], opset=26, reference=True)
add("CumProd that wraps", "CumProd", [np.int32([70000, 70000, 3]), np.int64(0)], opset=26, reference=True)
add("LogCumSumExp", "LogCumSumExp", [normal(2, 7)], opset=29, axis=-1, reference=True)
far_apart = np.float32([-np.inf, -np.inf, -900, 0, 0, 900])
add("LogCumSumExp far apart", "LogCumSumExp", [far_apart], opset=29, reference=True)

# The sum rounds to 1, and its logarithm is scaled up to where the test would notice a 0.
confident = """<ir_version: 10, opset_import: ["" : 18]>
    g (float[3] x) => (float y) {
        total = ReduceSum<keepdims = 0>(x)
        logarithm = Log(total)
        scale = Constant<value_float = 1e8>()
        y = Mul(logarithm, scale)
    }"""
examples.add_text("logarithm of a sum near 1", confident, [np.float32([1e-8, 1, 2e-8])], expected=[np.float32(3)])
