"""Ops that read and write the slices that a tensor of indices names."""

import numpy as np
import tensorflow as tf
from harness import Examples, integers, normal, uniform

raw = tf.raw_ops
examples = Examples()

examples.add(
    "gather",
    lambda x, i: [
        tf.gather(x, i),
        tf.gather(x, i[0, 0], axis=-1),
        tf.gather(x, i[:0, 0], axis=1),
        raw.Gather(params=x, indices=tf.cast(i[0], tf.int64)),
        tf.gather(x, i, batch_dims=1),
        tf.gather(x, i, axis=2, batch_dims=1),
        tf.gather(x, i[:, 0], axis=1, batch_dims=1),
        tf.gather(x, i, axis=1, batch_dims=-1),
    ],
    normal(2, 3, 2),
    np.int32([[1, 1], [0, 1]]),
    free_shape=True,
)
examples.add(
    "gather_nd",
    lambda x, i: [
        tf.gather_nd(x, i),
        tf.gather_nd(tf.stop_gradient(x), i[0]),
        tf.gather_nd(x, i[:, :1]),
        tf.gather_nd(x, i[:, 1:], batch_dims=1),
        tf.experimental.numpy.take_along_axis(x[0], i[:1], 0),
    ],
    normal(2, 3, 2),
    np.int32([[1, 2], [0, 1]]),
)
examples.add(
    "bad_indices",
    lambda x, i: [
        raw.GatherNd(params=x, indices=i, bad_indices_policy="IGNORE"),
        raw.ScatterNd(indices=i, updates=x, shape=[3, 2], bad_indices_policy="IGNORE"),
    ],
    normal(3, 2),
    np.int32([[3], [1], [-1]]),
    gradient=False,
)
examples.add(
    "boolean_mask",
    lambda x: [tf.boolean_mask(x, x > 0), tf.boolean_mask(x, x[0] > 0, axis=1), x[x[:, 0] > 9]],
    normal(3, 4),
    free_shape=True,
)

table = tf.Variable(normal(2, 3, 2))
examples.add(
    "variable_gather",
    lambda i: [
        tf.nn.embedding_lookup(table, i),
        table.gather_nd(i),
        raw.ResourceGather(resource=table.handle, indices=i, dtype=tf.float32, batch_dims=1),
    ],
    np.int32([[1, 1], [0, 1]]),
    variables=[table],
)

examples.add(
    "scatter_nd",
    lambda x, y, i: [
        tf.scatter_nd(i, y, [4, 2]),
        tf.scatter_nd([[0, 1], [2, 0], [0, 1]], y[:, 0], [3, 2]),
        tf.scatter_nd(i, y > 0, [3, 2]),
        tf.tensor_scatter_nd_update(x, i[:2], y[:2]),
        tf.tensor_scatter_nd_add(x, i, y),
        tf.tensor_scatter_nd_sub(x, i, y),
        tf.tensor_scatter_nd_add(x, i[:0], y[:0]),
        raw.ScatterNdNonAliasingAdd(input=x, indices=i, updates=y),
    ],
    normal(3, 2),
    normal(3, 2),
    np.int32([[2], [0], [2]]),
)
examples.add(
    "scatter_extremes",
    lambda x, y, i: [tf.tensor_scatter_nd_max(x, i, y), tf.tensor_scatter_nd_min(x, i, y)],
    np.float32([1, 2, 3, 4]),
    np.float32([1, 1, 5, 0, 5]),
    np.int32([[0], [0], [2], [2], [2]]),
)
examples.add(
    "inplace",
    lambda x, y, i: [op(x=x, i=i, v=y) for op in (raw.InplaceUpdate, raw.InplaceAdd, raw.InplaceSub)],
    normal(3, 2),
    normal(2, 2),
    np.int32([2, 0]),
    gradient=False,
    reference=lambda x, y, i: [
        op(x, i[:, None], y) for op in (tf.tensor_scatter_nd_update, tf.tensor_scatter_nd_add, tf.tensor_scatter_nd_sub)
    ],
)


def scatter_rows(variable: tf.Variable, updates: tf.Tensor, indices: tf.Tensor) -> list[tf.Tensor]:
    states = []
    for kind in ("add", "mul", "min", "sub", "div", "max", "update"):
        getattr(variable, f"scatter_{kind}")(tf.IndexedSlices(updates, indices))
        states.append(variable + 0)
    raw.ResourceScatterAdd(resource=variable.handle, indices=indices, updates=updates[0, 0])
    return [*states, variable + 0]


def scatter_elements(updates: tf.Tensor, indices: tf.Tensor) -> list[tf.Tensor]:
    return [
        getattr(state, f"scatter_nd_{kind}")(indices, updates) + 0 for kind in ("add", "min", "sub", "max", "update")
    ]


state = tf.Variable(normal(3, 2))
counts = tf.Variable(integers(-90, -50, 3, 2))
rows = np.int32([2, 0, 2])
examples.add(
    "variable_scatter",
    lambda y, i: scatter_rows(state, y, i),
    uniform(0.5, 2, 3, 2),
    rows,
    variables=[state],
    gradient=False,
)
examples.add(
    "variable_scatter_integers",
    lambda y, i: scatter_rows(counts, y, i),
    integers(2, 6, 3, 2),
    rows,
    variables=[counts],
)
examples.add(
    "variable_scatter_nd", scatter_elements, normal(2), np.int32([[2, 1], [0, 0]]), variables=[state], gradient=False
)


def partition_and_stitch(x: tf.Tensor, partitions: tf.Tensor) -> list[tf.Tensor]:
    parts = tf.dynamic_partition(x, partitions, 3)
    places = tf.dynamic_partition(tf.range(4), partitions, 3)
    return [
        *parts,
        tf.dynamic_stitch(places, [part * (n + 1.0) for n, part in enumerate(parts)]),
        raw.ParallelDynamicStitch(indices=[1, [[0], [2]]], data=[x[0], x[1:3, None]]),
        tf.dynamic_stitch([tf.range(4), [1]], [partitions, [7]]),
    ]


def sparse(values: tf.Tensor, dense: tf.Tensor) -> list[tf.Tensor]:
    matrix = tf.SparseTensor([[0, 1], [2, 0], [2, 1]], values, [3, 2])
    return [
        tf.sparse.to_dense(matrix, dense[0, 0]),
        tf.sparse.add(matrix, dense),
        tf.sparse.sparse_dense_matmul(matrix, dense, adjoint_a=True),
        tf.sparse.sparse_dense_matmul(matrix, dense, adjoint_b=True),
        raw.SparseToDense(sparse_indices=[1, 3], output_shape=[4], sparse_values=7, default_value=-1),
        raw.SparseToDense(sparse_indices=2, output_shape=[3], sparse_values=True, default_value=False),
    ]


def sparse_rows(values: tf.Tensor, embeddings: tf.Tensor) -> list[tf.Tensor]:
    ordered = tf.sparse.reorder(tf.SparseTensor([[2, 1], [0, 1], [2, 0]], values, [4, 2]))
    filled, was_empty = tf.sparse.fill_empty_rows(ordered, values[0])
    ids = ordered.with_values([1, 0, 1])
    return [filled.indices, filled.values, was_empty, tf.nn.embedding_lookup_sparse(embeddings, ids, ordered, "sum")]


examples.add("partition_and_stitch", partition_and_stitch, normal(4, 2), np.int32([2, 0, 2, 0]))
examples.add("sparse", sparse, normal(3), normal(3, 2))
examples.add("sparse_rows", sparse_rows, normal(3), normal(2, 2))
