"""Freezes small graphs into stored/frozen/NAME.pb, with TensorFlow's results in examples.json.

Usage: python store_frozen.py

TensorFlow runs each file again for its outputs. The gradients are those of the graph before it was frozen, since
TensorFlow cannot differentiate an imported loop. tensorflow_ops.cpp checks both, and frozen_graphs.cpp the rest.
"""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="", TF_USE_LEGACY_KERAS="1")

import harness
import numpy as np
import saved_graph
import tensorflow as tf
import tf_keras
from harness import Array, integers, normal, uniform
from store_examples import encoded
from store_tensorflow1 import CONFIG, repeat, variable
from tensorflow.python.framework import function
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2
from tensorflow.python.tools import optimize_for_inference_lib

v1 = tf.compat.v1
raw = tf.raw_ops
FOLDER = Path(__file__).resolve().parent / "stored" / "frozen"
Edit = Callable[[Any, list[str], list[str]], Any]
records: dict[str, Any] = {}
ops: set[str] = set()


def stored(values: Sequence[Any], exact: bool = False) -> list[Any]:
    return [encoded(tf.constant(value), exact) for value in values]


def weights_for(outputs: Sequence[Array]) -> list[Array]:
    return [np.asarray((integers(-20, 20, *y.shape) + 0.5) / 10, y.dtype) for y in outputs if y.dtype.kind == "f"]


def floating(tensors: Sequence[Any]) -> list[Any]:
    return [x for x in tensors if x.dtype.is_floating]


def write(name: str, graph: Any) -> None:
    graph.ClearField("debug_info")
    for node in [*graph.node, *(node for inner in graph.library.function for node in inner.node_def)]:
        node.ClearField("experimental_debug_info")
    (FOLDER / f"{name}.pb").write_bytes(graph.SerializeToString(deterministic=True))


def record(name: str, graph: Any, inputs: Sequence[Array], fetches: Sequence[str], derivatives: Any) -> None:
    """`derivatives` are weights for the floating outputs and the gradients by the floating inputs, or None."""
    write(name, graph)
    with tf.Graph().as_default(), v1.Session(config=CONFIG) as session:
        # Unlike a session's feeds, this checks no shapes.
        feeds = {f"x{index}:0": tf.constant(x) for index, x in enumerate(inputs)}
        tensors = tf.import_graph_def(graph, feeds, [f"{fetch}:0" for fetch in fetches], name="file")
        session.run([op for op in session.graph.get_operations() if op.type == "LookupTableImportV2"])
        outputs = session.run(tensors)
    records[name] = {"inputs": stored(inputs, exact=True), "outputs": stored(outputs)}
    if derivatives:
        weights, gradients = derivatives
        records[name] |= {"weights": stored(weights, exact=True), "gradients": stored(gradients), "forward": True}
    ops.update(node.op for node in saved_graph.needed_nodes(graph.node, fetches).values())
    harness.reseed(name)


def freeze(
    build: Callable[..., Any], *inputs: Array, gradient: bool = True, edit: Edit | None = None, keep_all: bool = False
) -> None:
    """Builds a graph as TensorFlow 1 did, from x0, x1... with free batches to y0, y1..., and freezes it."""
    with tf.Graph().as_default() as graph, v1.Session(config=CONFIG) as session:
        v1.set_random_seed(0)
        sources = [v1.placeholder(x.dtype, [None, *x.shape[1:]][: x.ndim], f"x{i}") for i, x in enumerate(inputs)]
        outputs = [tf.identity(y, f"y{i}") for i, y in enumerate(tf.nest.flatten(build(*sources)))]
        names = [y.op.name for y in outputs]
        session.run([v1.global_variables_initializer(), v1.tables_initializer()])
        kept = [op.name for op in graph.get_operations() if is_kept(op, keep_all)]
        frozen = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), names + kept)
        derivatives = None
        if gradient:
            feeds = dict(zip(sources, inputs, strict=True))
            weights = weights_for(session.run(outputs, feeds))
            slopes = tf.gradients(floating(outputs), floating(sources), weights)
            derivatives = weights, session.run([tf.convert_to_tensor(slope) for slope in slopes], feeds)
    if edit:
        frozen = edit(frozen, [x.op.name for x in sources], names)
    record(build.__name__, frozen, inputs, names, derivatives)


def is_kept(op: tf.Operation, keep_all: bool) -> bool:
    """Scripts that freeze often list the variables, or every node that still makes sense, beside the outputs."""
    if keep_all:
        return not any(part in op.name for part in ("Assign", "init", "IsInitialized"))
    return op.type in ("VariableV2", "LookupTableImportV2")


def freeze_function(name: str, call: Callable[..., Any], *inputs: Array, lower: bool = True) -> None:
    specs = [tf.TensorSpec([None, *x.shape[1:]][: x.ndim], x.dtype, f"x{i}") for i, x in enumerate(inputs)]
    concrete = tf.function(call, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(concrete, lower_control_flow=lower)
    sources = [tf.constant(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(floating(sources))
        outputs = tf.nest.flatten(concrete(*sources))
    weights = weights_for([y.numpy() for y in outputs])
    gradients = tape.gradient(floating(outputs), floating(sources), [tf.constant(weight) for weight in weights])
    derivatives = weights, [tf.convert_to_tensor(gradient) for gradient in gradients]
    record(name, frozen.graph.as_graph_def(), inputs, [y.op.name for y in frozen.outputs], derivatives)


def for_inference(graph: Any, inputs: list[str], outputs: list[str]) -> Any:
    return optimize_for_inference_lib.optimize_for_inference(graph, inputs, outputs, tf.float32.as_datatype_enum)


def as_oldest(graph: Any, *_: Any) -> Any:
    """Rewrites a graph as the releases before 1.0 had it, whose ops TensorFlow still runs but no longer builds."""
    graph.ClearField("versions")
    by_name = {node.name: node for node in graph.node}
    for node in list(graph.node):
        if node.op == "Placeholder":
            node.attr["shape"].shape.Clear()
        elif node.op == "FusedBatchNormV3":
            x, scale, offset, mean, variance = node.input
            epsilon = node.attr["epsilon"].f
            node.op, node.input[:] = "BatchNormWithGlobalNormalization", [x, mean, variance, offset, scale]
            node.ClearField("attr")
            node.attr["T"].type, node.attr["variance_epsilon"].f = tf.float32.as_datatype_enum, epsilon
            node.attr["scale_after_normalization"].b = "unscaled" not in node.name
            if "unscaled" in node.name:
                node.input[4] = offset
        elif node.op == "ArgMax":
            del node.attr["output_type"]
        elif node.op.startswith(("TensorArray", "Stack")):
            node.op = node.op.replace("V2", "").replace("V3", "V2")
            node.attr.pop("identical_element_shapes", None)
            if node.op == "Stack":
                del node.input[0]
        # A handle was a string, and an array's first flow any number.
        if "T" in node.attr and node.attr["T"].type == tf.resource.as_datatype_enum:
            node.attr["T"].type = tf.string.as_datatype_enum
            node.op = "RefEnter" if by_name[node.input[0].split(":")[0]].op.startswith("Stack") else node.op
    flow = graph.node.add(name="flow", op="Const")
    flow.attr["dtype"].type = tf.float32.as_datatype_enum
    flow.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(0.0))
    arrays = {f"{node.name}:1" for node in graph.node if node.op in ("TensorArrayV2", "TensorArrayGradV2")}
    for node in graph.node:
        node.input[:] = [flow_of(by_name, name) if name in arrays else name for name in node.input]
    return graph


def flow_of(nodes: dict[str, Any], tensor: str) -> str:
    array = nodes[tensor.split(":")[0]]
    return "flow" if array.op == "TensorArrayV2" else array.input[1]


def with_second_placeholder(graph: Any, *_: Any) -> Any:
    graph.ClearField("versions")
    next(node for node in graph.node if node.name == "x0").op = "PlaceholderV2"
    return graph


# TensorFlow 1


def classifier(x: tf.Tensor) -> Any:
    """With all that training leaves behind, and a learning phase."""
    training = v1.placeholder_with_default(False, [], "keras_learning_phase")
    hidden = tf.tanh(x @ variable(3, 4, name="kernel") + variable(4, resource=True, name="bias"), "hidden")
    hidden = v1.cond(training, lambda: tf.zeros_like(hidden), lambda: hidden)
    scores = hidden @ variable(4, 2)
    v1.placeholder(tf.int32, [None], "labels")
    tf.identity(variable(4, name="Adam/m"))
    tf.constant("O H", name="type_map")
    tf.Assert(tf.reduce_all(x < 100), [x]).mark_used()
    v1.summary.merge([v1.summary.scalar("mean", tf.reduce_mean(scores))])
    return [tf.nn.softmax(scores), tf.argmax(scores, 1), scores > 0]


def unpruned_loop(x: tf.Tensor) -> Any:
    return repeat(3, lambda i, y: v1.cond(i < 1, lambda: tf.sin(y), lambda: y * x), x)


def fed_phase(x: tf.Tensor, training: tf.Tensor) -> Any:
    return v1.layers.batch_normalization(x, training=training, moving_mean_initializer=v1.ones_initializer())


def lstm(x: tf.Tensor) -> Any:
    return v1.nn.dynamic_rnn(v1.nn.rnn_cell.LSTMCell(2), x, dtype=tf.float32)[0]


def forces(x: tf.Tensor) -> Any:
    kernel = v1.Variable(normal(3, 2, dtype=np.float64))
    energy = tf.reduce_sum(tf.tanh(tf.gather(x, [2, 0, 1], axis=1) @ kernel), 1)
    return [energy, -tf.convert_to_tensor(tf.gradients(energy, x)[0])]


def normalized(x: tf.Tensor, name: str = "norm") -> tf.Tensor:
    scale = np.ones(2, np.float32) if name == "unscaled" else normal(2)
    statistics = normal(2), normal(2), uniform(0.5, 2, 2)
    return v1.nn.fused_batch_norm(x, scale, *statistics, is_training=False, name=name)[0]


def optimized(x: tf.Tensor) -> Any:
    def convolved(images: tf.Tensor) -> tf.Tensor:
        return tf.nn.conv2d(images, variable(2, 2, 2, 2), 2, "SAME")

    def padded(images: tf.Tensor, mode: str) -> tf.Tensor:
        return tf.pad(images, [[0, 0], [1, 2], [2, 0], [0, 0]], mode)

    return [
        -normalized(convolved(x)),
        -convolved(padded(x, "REFLECT")),
        -convolved(v1.image.resize_bilinear(x, [4, 5])),
        -convolved(padded(v1.image.resize_bilinear(x, [5, 4], align_corners=True), "SYMMETRIC")),
    ]


def oldest(x: tf.Tensor) -> Any:
    y = normalized(x) * normalized(x, "unscaled")
    return [y, tf.argmax(y, 3)]


def top(x: tf.Tensor) -> Any:
    return list(tf.math.top_k(x, 2))


def give_top_its_first_form() -> None:
    """TensorFlow can no longer run TopK, whose count is an attribute, so the results stay those of TopKV2."""
    graph = v1.GraphDef.FromString((FOLDER / "top.pb").read_bytes())
    node = next(node for node in graph.node if node.op == "TopKV2")
    del node.input[1], node.attr["Tk"], node.attr["index_type"]
    node.op, node.attr["k"].i = "TopK", 2
    write("top", graph)
    ops.add(node.op)


def oldest_arrays(x: tf.Tensor) -> Any:
    scanned = tf.scan(lambda total, row: total * row + 1, x)
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    outputs = [scanned, pieces.concat(), raw.TensorArraySizeV3(handle=pieces.handle, flow_in=pieces.flow)]
    with tf.control_dependencies(outputs):
        closed = pieces.close()
    with tf.control_dependencies([closed]):
        return [tf.identity(output) for output in outputs]


def oldest_stacks(x: tf.Tensor) -> Any:
    stack = raw.StackV2(max_size=1, elem_type=tf.float32)
    with tf.control_dependencies([raw.StackPushV2(handle=stack, elem=2 * x)]):
        top = raw.StackPopV2(handle=stack, elem_type=tf.float32)
    with tf.control_dependencies([top]), tf.control_dependencies([raw.StackCloseV2(handle=stack)]):
        return [top + 1, *tf.gradients(v1.map_fn(tf.square, x), x)]


def second_placeholder(x: tf.Tensor) -> Any:
    return x * tf.guarantee_const(variable(3))


def lstm_blocks(x: tf.Tensor) -> Any:
    start = {"cs_prev": x[0] / 2, "h_prev": x[1]}
    weights = {"w": normal(4, 8), "b": normal(8), "wci": normal(2), "wcf": normal(2), "wco": normal(2)}
    outputs = raw.BlockLSTM(seq_len_max=2, x=x, **start, **weights, use_peephole=True)
    return [outputs.cs, outputs.h]


def cells(x: tf.Tensor) -> Any:
    """TensorFlow has no gradients for the cells, and that of BlockLSTMV2 disagrees with its own differences."""
    weights = {"w": normal(4, 8), "b": normal(8), "wci": normal(2), "wcf": normal(2), "wco": normal(2)}
    return [
        *raw.LSTMBlockCell(x=x, cs_prev=3 * x, h_prev=-x, **weights, cell_clip=0.5, forget_bias=0.3, use_peephole=True),
        *raw.BlockLSTMV2(seq_len_max=2, x=tf.stack([x, -x]), cs_prev=3 * x, h_prev=-x, **weights),
        *raw.GRUBlockCell(x=x, h_prev=x * x, w_ru=normal(4, 4), w_c=normal(4, 2), b_ru=normal(4), b_c=normal(2)),
    ]


def quantized(x: tf.Tensor) -> Any:
    def weights(dtype: tf.DType, mode: str, narrow: bool = False) -> tf.Tensor:
        limits = np.iinfo(dtype.name[1:])
        levels = tf.bitcast(np.array([limits.min, 7, limits.max], limits.dtype), dtype)
        levels = tf.constant(v1.get_default_session().run(levels), dtype)
        return raw.Dequantize(input=levels, min_range=-1.3, max_range=0.9, mode=mode, narrow_range=narrow)

    types = (tf.quint8, tf.qint8, tf.quint16, tf.qint16)
    every = [weights(dtype, mode) for dtype in types for mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")]
    return x * tf.stack([*every, weights(tf.qint8, "SCALED", narrow=True)])


def table(keys: tf.Tensor) -> Any:
    return v1.lookup.StaticHashTable(v1.lookup.KeyValueTensorInitializer([4, 1], [0.5, 2.5]), -1.0).lookup(keys)


def defun(x: tf.Tensor) -> Any:
    """The second function has a gradient that is not its derivative."""

    @function.Defun(tf.float32, func_name="plain")
    def plain(a: tf.Tensor) -> tf.Tensor:
        return tf.sin(a)

    @function.Defun(*[tf.float32] * 4, func_name="rule")
    def rule(a: tf.Tensor, b: tf.Tensor, first: tf.Tensor, second: tf.Tensor) -> Any:
        return first * b + 3 * second, first * a * a

    @function.Defun(tf.float32, tf.float32, func_name="ruled", grad_func=rule)
    def ruled(a: tf.Tensor, b: tf.Tensor) -> Any:
        return tf.round(a) * b, a + b

    first, second = ruled(plain(x), 2 * x)
    return v1.cond(tf.size(x) > 0, lambda: first + tf.square(second), lambda: x)


def store_unfrozen() -> None:
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(x @ variable(3, 1, name="kernel")))
        v1.train.Saver()
        ops.add(raw.Variable(shape=[1], dtype=tf.float32).op.type)
        write("unfrozen_session", graph.as_graph_def())


def store_tensorflow1() -> None:
    v1.disable_control_flow_v2()
    v1.disable_resource_variables()
    freeze(classifier, normal(5, 3), keep_all=True)
    freeze(unpruned_loop, normal(2, 2), keep_all=True)
    freeze(fed_phase, normal(3, 2), np.asarray(False))
    freeze(lstm, normal(2, 3, 2))
    freeze(forces, normal(2, 3, dtype=np.float64))
    freeze(optimized, normal(1, 3, 3, 2), edit=for_inference)  # TensorFlow's fused kernels get later images wrong
    freeze(oldest, normal(2, 1, 3, 2), edit=as_oldest)
    freeze(top, normal(2, 4))
    give_top_its_first_form()
    freeze(oldest_arrays, normal(3, 2), edit=as_oldest)
    freeze(oldest_stacks, normal(3, 2), gradient=False, edit=as_oldest)
    freeze(second_placeholder, normal(2, 3), edit=with_second_placeholder)
    freeze(lstm_blocks, normal(3, 2, 2))
    freeze(cells, normal(3, 2), gradient=False)
    freeze(quantized, normal(1, 3))
    freeze(table, np.int32([1, 2, 4]), gradient=False)
    freeze(defun, normal(2, 3))
    store_unfrozen()


# TensorFlow 2


def store_tensorflow2() -> None:
    layers = tf_keras.layers
    tf_keras.utils.set_random_seed(0)
    network = tf_keras.Sequential([layers.Dense(3, "swish"), layers.BatchNormalization(), layers.Dropout(0.5)])
    freeze_function("keras_dense", network, normal(2, 4))
    recurrent = tf_keras.Sequential([layers.Embedding(5, 2, mask_zero=True), layers.LSTM(2)])
    freeze_function("keras_lstm", lambda x, words: x * recurrent(words), normal(2, 2), np.int32([[1, 4, 0], [3, 2, 2]]))

    kernel = tf.Variable(normal(2, 2))

    def control_flow(x: tf.Tensor, count: tf.Tensor) -> Any:
        def step(i: tf.Tensor, y: tf.Tensor) -> Any:
            return i + 1, tf.cond(i < 1, lambda: tf.tanh(y @ kernel), lambda: y * x)

        return tf.while_loop(lambda i, _: i < count, step, (0, x))[1]

    freeze_function("lowered", control_flow, normal(3, 2), np.asarray(np.int32(3)))
    freeze_function("functional", control_flow, normal(3, 2), np.asarray(np.int32(3)), lower=False)
    freeze_function("results", lambda x, t: [x * (12 - i) - t for i in range(12)], normal(2), normal(2))

    unfrozen = tf.function(lambda x: x @ kernel, autograph=False).get_concrete_function(tf.TensorSpec([None, 2]))
    write("unfrozen_function", unfrozen.graph.as_graph_def())


def main() -> None:
    tf.get_logger().setLevel("ERROR")
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    harness.reseed("frozen")
    store_tensorflow2()
    store_tensorflow1()
    lines = ",\n".join(f'"{name}":{json.dumps(entry, separators=(",", ":"))}' for name, entry in records.items())
    listed = json.dumps(sorted(ops), separators=(",", ":"))
    (FOLDER / "examples.json").write_text(f'{{"ops":{listed},\n"examples":{{\n{lines}\n}}}}\n')


if __name__ == "__main__":
    main()
