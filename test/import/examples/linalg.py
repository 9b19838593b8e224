"""Products, systems of equations, factorizations and diagonals."""

import numpy as np
import tensorflow as tf
from harness import Array, Examples, integers, normal

examples = Examples()
la, raw = tf.linalg, tf.raw_ops
ALIGNMENTS = ["LEFT_LEFT", "LEFT_RIGHT", "RIGHT_LEFT", "RIGHT_RIGHT"]


def double(*shape: int) -> Array:
    return normal(*shape, dtype=np.float64)


def dominant(*shape: int) -> Array:
    """Matrices that are not symmetric, but whose lower triangles are those of positive definite ones."""
    return double(*shape) + 5 * np.eye(shape[-1])


examples.add(
    "matmul",
    lambda a, b: [
        a @ b,
        tf.matmul(b, a, transpose_a=True, transpose_b=True),
        raw.SparseMatMul(a=a, b=a, transpose_b=True),
        a[:, :0] @ b[:0],
    ],
    normal(2, 3),
    normal(3, 2),
)
examples.add(
    "batch matmul",
    lambda a, b: [
        a @ b,
        tf.matmul(b, a, adjoint_a=True, adjoint_b=True),
        raw.BatchMatMul(x=b, y=b, adj_y=True),
        la.matvec(a, b[..., 0]),
    ],
    normal(2, 1, 2, 3),
    normal(2, 3, 2),
    free_shape=True,
)
examples.add(
    "integer matmul",
    lambda a, b: [tf.matmul(a, a, output_type=tf.int32), b @ b],
    integers(-128, 128, 2, 2, 2, dtype=np.int8),
    integers(-9, 9, 2, 2),
)
examples.add(
    "einsum",
    lambda a, b: [
        tf.einsum("...ij,jk->...ki", a, b),
        tf.einsum("iij->j", a),
        tf.einsum("bij,jk,bkj", a, b, a),
        tf.tensordot(a, b, [[2, 0], [0, 1]]),
    ],
    normal(2, 2, 3),
    normal(3, 2),
)
examples.add("cross", la.cross, normal(2, 3), normal(2, 3))

examples.add("inverse", lambda a: [la.inv(a), la.inv(a, adjoint=True), la.det(a), *la.slogdet(-a)], dominant(2, 3, 3))
examples.add(
    "solve",
    lambda a, b: [
        la.solve(a, b),
        la.solve(a, b, adjoint=True),
        la.triangular_solve(a[0], b),
        la.triangular_solve(a, b[0], lower=False, adjoint=True),
    ],
    dominant(2, 3, 3),
    double(2, 3, 1),
)
examples.add(
    "banded solve",
    lambda bands, b: [
        la.banded_triangular_solve(bands, b),
        la.banded_triangular_solve(bands, b, lower=False, adjoint=True),
    ],
    double(2, 4) + 4,
    double(4, 2),
)
examples.add(
    "zero on the diagonal",
    lambda a, b: [la.triangular_solve(a, b), la.banded_triangular_solve(a[1:] + 1, b)],
    np.array([[1.0, 0], [1, 0]]),
    np.array([[1.0], [2]]),
    gradient=False,
)
examples.add(
    "tridiagonal",
    lambda a, b: [raw.TridiagonalSolve(diagonals=a, rhs=b), la.tridiagonal_matmul(a, b)],
    double(2, 3, 4),
    double(2, 4, 2),
)
examples.add(
    "least squares",
    lambda a, b: [
        la.lstsq(a, b, 0.5),
        raw.MatrixSolveLs(matrix=a, rhs=b, l2_regularizer=0.5),
        raw.MatrixSolveLs(matrix=tf.transpose(a), rhs=b[:2], l2_regularizer=0.0),
    ],
    double(4, 2),
    double(4, 1),
)
examples.add(
    "least squares of low rank",
    lambda a, b: la.lstsq(a, b, fast=False),
    np.array([[1.0, 2, 0], [2, 4, 0], [0, 0, 1], [1, 2, 1]]),
    double(4, 2),
    gradient=False,
)

examples.add(
    "cholesky",
    lambda a, b: [la.cholesky(a), la.logdet(a), la.cholesky_solve(la.cholesky(a), b)],
    dominant(2, 3, 3),
    double(2, 3, 1),
)
examples.add(
    "cholesky of an indefinite matrix",
    la.cholesky,
    np.array([[[1.0, 2], [2, 1]], [[4, np.nan], [1, 3]]]),
    gradient=False,
)
examples.add(
    "lu",
    lambda a: [*la.lu(a), la.lu(a, tf.int64).p, la.lu_matrix_inverse(*la.lu(a[0]))],
    double(2, 3, 3),
    gradient=False,
)
examples.add(
    "qr",
    lambda a: [*la.qr(a), *la.qr(a[0, :2]), *la.qr(a[1, :3], full_matrices=True)],
    double(2, 4, 3),
)
examples.add("full qr", lambda a: [*la.qr(a, True), *la.qr(la.band_part(a, 0, -1), True)], double(4, 2), gradient=False)


def symmetric_eigen(a: tf.Tensor) -> list[tf.Tensor]:
    values, vectors = la.eigh(a)
    return [values, vectors * vectors[..., :1, :], la.eigvalsh(a)]


def singular(a: tf.Tensor, full: bool) -> list[tf.Tensor]:
    values, left, right = la.svd(a, full_matrices=full)
    return [values, left * left[:1], right * right[:1], left[:, :2] @ tf.transpose(right[:, :2])]


examples.add("eigh", symmetric_eigen, double(2, 3, 3))
examples.add(
    "svd",
    lambda a: [*singular(a, False), *singular(a, True), *singular(tf.transpose(a), True), la.svd(a, compute_uv=False)],
    double(3, 2),
)
examples.add("square root", lambda a: [la.sqrtm(a), la.sqrtm(1e6 * a[0])], np.stack([dominant(3, 3), np.eye(3)]))
examples.add(
    "square roots at the edge",
    la.sqrtm,
    np.array([[[1, 1], [1, 1]], [[-1, 0], [0, 2]], [[0, -1], [1, 0]]], np.float32),
    gradient=False,
)
examples.add(
    "composed",
    lambda a: [
        tf.norm(a),
        tf.norm(a, 2, (0, 1)),
        la.pinv(a[:2]),
        la.trace(a @ tf.eye(tf.shape(a)[0], dtype=a.dtype)),
        la.matrix_rank(a),
    ],
    double(3, 3),
)
examples.add("expm", la.expm, normal(2, 2))
examples.add(
    "no matrices",
    lambda a: [
        la.inv(a),
        la.det(a),
        la.cholesky(a),
        la.sqrtm(a),
        *la.qr(a),
        *la.lu(a),
        la.set_diag(a, la.diag_part(a)),
    ],
    normal(0, 2, 2),
    gradient=False,
)

examples.add(
    "main diagonal",
    lambda a, d: [
        la.tensor_diag(d),
        la.tensor_diag_part(tf.reshape(a[:, :, :2], [2, 1, 2, 1])),
        raw.MatrixDiag(diagonal=d),
        raw.MatrixDiagPart(input=a),
        raw.MatrixSetDiag(input=a, diagonal=d[:, :1]),
    ],
    normal(2, 1, 3),
    normal(2, 2),
)


def bands(a: tf.Tensor, packed: tf.Tensor) -> list[tf.Tensor]:
    read = [la.diag_part(a, k=(-1, 2), padding_value=7, align=align) for align in ALIGNMENTS]
    return read + [la.set_diag(a, packed, k=(-1, 2), align=align) for align in ALIGNMENTS]


# TensorFlow can differentiate these only eagerly.
examples.add("bands", bands, normal(3, 4), normal(4, 3), reference=bands)
examples.add(
    "matrices from bands",
    lambda d: [
        la.diag(d, k=(-1, 0), padding_value=7),
        la.diag(d, k=(1, 2), num_rows=2, align="LEFT_RIGHT"),
        la.diag(d, k=-1, num_cols=2),
        raw.MatrixDiagV2(diagonal=d, k=(-2, -1), num_rows=-1, num_cols=-1, padding_value=0.0),
    ],
    normal(2, 2),
)
examples.add(
    "integer bands",
    lambda a: [
        raw.MatrixDiagPartV2(input=a, k=(-2, -1), padding_value=-1),
        raw.MatrixSetDiagV2(input=a, diagonal=a[:, :2], k=(-1, 1)),
        la.diag_part(a > 0, k=1, padding_value=False),
        la.band_part(a > 0, 0, 1),
    ],
    integers(-9, 9, 3, 2),
)
examples.add("band part", lambda a: [la.band_part(a, *ends) for ends in [(0, -1), (-1, 0), (1, 2)]], normal(3, 4))
