"""Ops that cut, join, pad and reorder tensors by position."""

import numpy as np
from onnx_harness import Examples, integers, normal

examples = Examples()
add = examples.add
LAST = np.iinfo(np.int64).max

add("concat", "Concat", [normal(2, 1), normal(2, 0), normal(2, 3)], axis=-1)
add("concat 1", "Concat", parts := [normal(2, 1), normal(2, 2)], opset=1, expected=[np.hstack(parts)])
add("concat int8", "Concat", [integers(-9, 9, 2, dtype=np.int8), integers(-9, 9, 1, dtype=np.int8)], axis=0)
add("split 1", "Split", [x := normal(3), np.float32([1, 2])], opset=1, outputs=2, expected=[x[:1], x[1:]])
add("split 11", "Split", [normal(2, 3)], opset=11, outputs=2, axis=-1, split=[1, 2])
add("split evenly 13", "Split", [normal(4, 2)], opset=13, outputs=2)
add("split by sizes", "Split", [normal(5), [2, 0, 3]], outputs=3)
add("split evenly", "Split", [normal(2, 4)], outputs=2, num_outputs=2, axis=1)
add("split unevenly", "Split", [normal(7)], outputs=3, num_outputs=3)

add("slice 1", "Slice", [normal(3, 4)], opset=9, starts=[1, -3], ends=[9, -1])
add("slice 1 by axes", "Slice", [normal(3, 4)], opset=9, starts=[1], ends=[3], axes=[1])
add("slice by steps", "Slice", [normal(3, 5), [0, 4], [LAST, 0], None, [2, -2]])
add("slice by int32", "Slice", [normal(3, 4), *np.int32([[1], [3], [-1]])])
add("slice reversing", "Slice", [normal(4), [-1], [-LAST], [0], [-1]])
add("slice back from before the start", "Slice", [normal(4), [-9], [-9], [0], [-1]])
add("slice back to an open end", "Slice", [normal(4), [2], [LAST], [0], [-1]])
add("slice nothing", "Slice", [normal(2, 4), [3], [1], [1]])
add("slice an empty axis back", "Slice", [normal(0, 2), [-1], [-LAST], [0], [-1]])

add("pad 1", "Pad", [x := normal(2)], opset=1, paddings=[1, 2], expected=[np.pad(x, (1, 2))])
add("pad 2", "Pad", [normal(2, 2)], opset=10, pads=[1, 0, -1, 2], value=1.5)
add("pad with a value", "Pad", [normal(2, 3), [1, -1, 0, 2], normal()], opset=11)
add("pad integers", "Pad", [integers(0, 9, 2), [1, 2], 2**60 + 1])
add("pad booleans", "Pad", [[True, True], [1, 2]])
add("pad an empty axis", "Pad", [normal(0, 2), [1, 0, 1, 1], normal(1)])
for mode in ("constant", "edge", "reflect", "wrap"):
    add(f"pad {mode}", "Pad", [normal(3, 3), [1, 2, 2, 0]], mode=mode)
    add(f"pad {mode} by axes", "Pad", [normal(2, 1, 3), [2, 0, 1, 1], None, [-1, 0]], mode=mode)
    add(f"pad {mode} cropping", "Pad", [normal(2, 5), [0, -1, 0, 2]], mode=mode)
add("pad wrapping twice", "Pad", [x := normal(2), [5, 4]], mode="wrap", expected=[np.pad(x, (5, 4), "wrap")])

add("center crop pad", "CenterCropPad", [normal(5, 2), [2, 5]])
add("center crop pad by axes", "CenterCropPad", [normal(2, 1, 4), [1, 3]], axes=[-1, 0])
add("reverse sequence", "ReverseSequence", [normal(3, 2, 2), [3, 2]])
add("reverse sequence by batch", "ReverseSequence", [normal(2, 4), [1, 3]], batch_axis=0, time_axis=1)
for name, pads in (("before", [-4, 3]), ("after", [3, -4])):
    add(f"pad cropping the margin {name}", "Pad", [[1, 2, 3], pads, 7], expected=[[7, 7]])
