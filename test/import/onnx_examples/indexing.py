"""Ops that read and write the elements that indices name, and ops that find such indices."""

import numpy as np
from onnx_harness import Examples, integers, normal

examples = Examples()
add = examples.add

add("gather", "Gather", [normal(2, 3), [[0, -1], [2, 2]]], axis=-1)
add("gather by a scalar", "Gather", [normal(3, 2), np.int32(1)])
add("gather nothing", "Gather", [normal(3, 2), np.zeros(0, np.int64)])
add("gather int8", "Gather", [integers(-9, 9, 3, dtype=np.int8), [2, 0]])
add("gather elements", "GatherElements", [normal(2, 3), integers(-3, 3, 2, 4)], axis=1)
add("gather fewer elements", "GatherElements", [normal(3, 3, 2), integers(-3, 3, 2, 4, 1)], axis=-2)
add("gather nd", "GatherND", [normal(2, 3, 2), integers(-2, 2, 3, 2)])
add("gather nd in a batch", "GatherND", [normal(2, 3, 2), integers(-3, 3, 2, 2, 1)], batch_dims=1)
add("gather nd in two batches", "GatherND", [normal(2, 3, 2, 2), integers(-2, 2, 2, 3, 2)], batch_dims=2)

add("scatter", "Scatter", [normal(3, 2), [[1, 0], [2, 2]], normal(2, 2)], opset=10)
for reduction in ("none", "add", "mul", "min", "max"):
    rows = [[1, 0], [-2, 2], [0, 0]]
    add(f"scatter elements {reduction}", "ScatterElements", [normal(3, 2), rows, normal(3, 2)], reduction=reduction)
    fewer = [normal(3, 4), [[1, -3, 3]], normal(1, 3)]
    add(f"scatter fewer elements {reduction}", "ScatterElements", fewer, axis=-1, reduction=reduction)
    add(f"scatter nd {reduction}", "ScatterND", [normal(2, 3, 2), [rows], normal(1, 3, 2)], reduction=reduction)
    whole = [integers(-9, 9, 3), [[0], [0], [-1]], integers(-9, 9, 3)]
    add(f"scatter nd {reduction} of integers", "ScatterND", whole, reduction=reduction)
add("scatter nd at one place", "ScatterND", [normal(2, 3), [1, 2], normal()], opset=11)
add("scatter booleans", "ScatterElements", [[True, False, False], [0, 1], [True, True]], reduction="add")
add("scatter int8", "ScatterElements", [np.int8([100, -100]), [0, 1], np.int8([100, -100])], reduction="add")

add("compress", "Compress", [normal(2, 3), [False, True, True]], axis=-1)
add("compress flat by a short condition", "Compress", [normal(2, 3), [True, False, False, True]])
add("compress by a long condition", "Compress", [normal(2, 2), [False, True, True]], axis=0)
add("nonzero", "NonZero", [integers(0, 2, 2, 3, 2)])
add("nonzero of none", "NonZero", [np.zeros((2, 2), np.float32)])
add("nonzero of a scalar", "NonZero", [True], expected=[np.zeros((0, 1), np.int64)])
for order in (0, 1):
    add(f"unique {order}", "Unique", [integers(-2, 3, 2, 4)], outputs=4, sorted=order)
    add(f"unique floats {order}", "Unique", [normal(5)], outputs=4, sorted=order)
    add(f"unique slices {order}", "Unique", [integers(0, 2, 3, 9, 1)], outputs=4, sorted=order, axis=-2)
add("unique int8", "Unique", [integers(-2, 3, 6, dtype=np.int8)], outputs=4)

means = {"opset": 29, "reduction": "mean", "reference": True}
add("mean of elements", "ScatterElements", [normal(2, 3), [[0, -3, 2], [1, 1, 1]], normal(2, 3)], axis=1, **means)
add("mean of rows", "ScatterND", [normal(3, 2), np.int32([[2], [0], [2]]), normal(3, 2)], **means)
add("mean of int8", "ScatterElements", [np.int8([127, -3, 5]), [0, 0, 1], np.int8([127, 126, 0])], **means)
