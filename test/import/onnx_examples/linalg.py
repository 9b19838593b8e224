"""Matrix products, determinants, and parts of matrices."""

import numpy as np
from onnx import TensorProto
from onnx_harness import Examples, integers, normal

examples = Examples()
add = examples.add

add("Gemm as a linear layer", "Gemm", [normal(1, 3), normal(4, 3), normal(4)], transB=1)
add("Gemm transposed", "Gemm", [normal(3, 2), normal(4, 3), normal(4)], transA=1, transB=1, beta=0.5)
add("Gemm without an addend", "Gemm", [normal(2, 3), normal(3, 4)], alpha=2.0)
add("Gemm that ignores its addend", "Gemm", [normal(2, 3), normal(3, 1), np.float32([np.nan])], beta=0.0)
add("Gemm of no rows", "Gemm", [normal(0, 3), normal(3, 4), normal(4)])
add("Gemm of no terms", "Gemm", [normal(2, 0), normal(0, 4), normal(4)])
for shape in ((), (1,), (4,), (1, 4), (2, 1), (2, 4)):
    add(f"Gemm plus {shape}", "Gemm", [normal(2, 3), normal(3, 4), normal(*shape)], opset=9, alpha=0.5, beta=-2.0)
a, b, c = (integers(-9, 9, *shape, dtype=np.int32) for shape in ((2, 3), (3, 2), (2,)))
add("Gemm int32", "Gemm", [a, b, c], alpha=2.0, expected=[2 * a @ b + c])

for left, right in (((3,), (3,)), ((3,), (2, 3, 2)), ((2, 3), (3,)), ((2, 1, 2, 3), (2, 3, 1)), ((2, 0), (0, 2))):
    add(f"MatMul {left} by {right}", "MatMul", [normal(*left), normal(*right)])
add("MatMul int64", "MatMul", [integers(-9, 9, 2, 3), integers(-9, 9, 3, 2)])
add("MatMul uint32", "MatMul", [np.uint32([[4_000_000_000, 7]]), np.uint32([[3], [5]])])

for name, equation, shapes in (
    ("batched", "b i j, b j k -> b i k", [(2, 2, 3), (2, 3, 2)]),
    ("implicit", "kj,ji", [(2, 3), (3, 4)]),
    ("diagonal", "...ii->...i", [(2, 3, 3)]),
    ("broadcast", "...i,...i->...", [(2, 1, 3), (1, 2, 3)]),
    ("of three", "i,ij,j->", [(2,), (2, 3), (3,)]),
):
    add(f"Einsum {name}", "Einsum", [normal(*shape) for shape in shapes], equation=equation)
add("Einsum int32", "Einsum", [integers(-9, 9, 2, 3, dtype=np.int32)], equation="ij->i")

add("Det", "Det", [normal(3, 3)])
add("Det of a batch", "Det", [normal(2, 2, 2)])

for upper in (0, 1):
    add(f"Trilu {upper}", "Trilu", [normal(2, 2, 3)], upper=upper)
    add(f"Trilu {upper} below", "Trilu", [integers(1, 9, 3, 3), np.int64(-1)], upper=upper)
    add(f"Trilu {upper} far off", "Trilu", [normal(2, 3), np.int64(2**40)], upper=upper)
add("Trilu of booleans", "Trilu", [np.ones((2, 3), bool), np.int64(1)])

add("EyeLike", "EyeLike", [normal(2, 3)], gradient=False)
add("EyeLike in another type", "EyeLike", [normal(3, 2)], k=-1, dtype=TensorProto.INT64)
add("EyeLike far off", "EyeLike", [integers(0, 9, 2, 2)], k=5, dtype=TensorProto.FLOAT)

add("Gemm of a vector", "Gemm", [normal(3), normal(3, 2), normal(2)], opset=29, transA=1, reference=True)
stacked = [normal(2, 3, 4), normal(2, 3), normal(4, 1)]
add("Gemm of a stack", "Gemm", stacked, opset=29, transA=1, transB=1, alpha=0.5, reference=True)
choices = np.int64([[3, 0], [0, 0], [1, 3]])
add("GroupedMatMul", "GroupedMatMul", [normal(3, 2), normal(4, 2, 3), choices], opset=29, reference=True)
grouped = [normal(3, 2), normal(4, 3, 2), choices, normal(4, 3)]
add("GroupedMatMul with a bias", "GroupedMatMul", grouped, opset=29, transB=1, reference=True)
