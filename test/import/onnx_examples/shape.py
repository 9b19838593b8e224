"""Ops that report shapes, change them, or make a tensor from one."""

import numpy as np
from onnx_harness import Examples, integers, normal

examples = Examples()
add = examples.add
NONE = np.zeros(0, np.int64)

add("shape", "Shape", [normal(2, 0, 3)], opset=13)
add("shape of a scalar", "Shape", [normal()])
add("shape of int8", "Shape", [integers(0, 5, 2, dtype=np.int8)])
for start, end in [(1, -1), (-9, 9), (2, 1)]:
    add(f"shape from {start} to {end}", "Shape", [normal(1, 2, 3)], start=start, end=end)
add("size", "Size", [normal(2, 3)])

add("reshape 1", "Reshape", [x := normal(2, 3)], opset=1, shape=[0, 1, -1], expected=[x.reshape(2, 1, 3)])
add("reshape copying", "Reshape", [normal(2, 3, 2), [0, -1]], opset=5)
add("reshape allowing zero", "Reshape", [normal(0, 3), [3, 0]], allowzero=1)
add("reshape an empty batch", "Reshape", [normal(0, 3, 2), [0, -1]], expected=[np.zeros((0, 6), np.float32)])
add("reshape to a scalar", "Reshape", [normal(1, 1), NONE])
add("reshape int16", "Reshape", [integers(-999, 999, 4, dtype=np.int16), [2, 2]])
for axis in (0, -1, 3):
    add(f"flatten at {axis}", "Flatten", [normal(2, 3, 2)], axis=axis)
add("flatten a scalar", "Flatten", [normal()], axis=0)
add("flatten nothing", "Flatten", [normal(0, 2, 3)], opset=9)
add("squeeze 11", "Squeeze", [normal(1, 2, 1)], opset=11, axes=[-1])
add("squeeze all 11", "Squeeze", [normal(1, 2, 1)], opset=11)
add("squeeze", "Squeeze", [normal(1, 2, 1, 1), [3, 0]])
add("squeeze all", "Squeeze", [normal(1, 2, 1)])
add("unsqueeze 11", "Unsqueeze", [normal(2, 3)], opset=11, axes=[-1, 0])
add("unsqueeze", "Unsqueeze", [normal(2, 3), [3, -4]])
add("unsqueeze by a scalar", "Unsqueeze", [normal(), 0])
add("transpose", "Transpose", [normal(2, 3, 2)], perm=[1, 2, 0])
add("transpose reversing", "Transpose", [normal(2, 3, 1)])
add("expand both ways", "Expand", [normal(3, 1), [2, 1, 2]])
add("expand to a lower rank", "Expand", [normal(2, 3), [1]])
add("expand to nothing", "Expand", [normal(1, 3), [0, 1]])
add("tile", "Tile", [normal(2, 2), [2, 3]])
add("tile no times", "Tile", [normal(2, 2), [0, 2]])
add("tile 1", "Tile", [x := normal(2, 2), np.float32(2), np.float32(1)], opset=1, expected=[np.tile(x, (1, 2))])

for mode in ("DCR", "CRD"):
    add(f"depth to space {mode}", "DepthToSpace", [normal(2, 8, 1, 2)], blocksize=2, mode=mode)
add("space to depth", "SpaceToDepth", [normal(2, 2, 2, 4)], blocksize=2)

add("constant of shape", "ConstantOfShape", [[2, 3]])
add("constant of no shape", "ConstantOfShape", [NONE], value=np.array([1.5], np.float32))
for dtype in (np.int8, np.int64, np.bool_, np.float64):
    add(f"constant of {dtype.__name__}", "ConstantOfShape", [[2, 1]], value=np.array([3], dtype))
add("range", "Range", [np.float32(0.5), np.float32(2.2), np.float32(0.25)])
add("range down", "Range", [np.int32(9), np.int32(-2), np.int32(-3)])
add("range of int16", "Range", [np.int16(-2), np.int16(3), np.int16(2)])
add("range of nothing", "Range", [np.float32(3), np.float32(1), np.float32(1)])
add("one hot", "OneHot", [[[0, -1], [5, -4]], 3, normal(2)], axis=1)
add("one hot of floats", "OneHot", [np.float32([1.7, 0.2]), np.float32([3.5]), normal(2)], opset=11)
add("one hot of integers", "OneHot", [[1], 3, [4, 7]], opset=9, axis=0)

add(
    "space to depth by columns", "SpaceToDepth", [normal(1, 3, 2, 4)], opset=28, blocksize=2, mode="CRD", reference=True
)
