"""Saves TensorFlow 1 graphs as SavedModels in stored/tensorflow1_*/, with a session's results in examples.json.

Usage: python store_tensorflow1.py

The results are those of the saved files, loaded again. tensorflow_ops.cpp checks them, and tensorflow1.cpp the rest.
"""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.update(TF_ENABLE_ONEDNN_OPTS="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="", TF_USE_LEGACY_KERAS="1")

import harness
import numpy as np
import saved_graph
import tensorflow as tf
from harness import Array, integers, normal
from store_examples import encoded

v1 = tf.compat.v1
STORED = Path(__file__).resolve().parent / "stored"
CONFIG = v1.ConfigProto(device_count={"CPU": 2})
CONFIG.graph_options.rewrite_options.disable_meta_optimizer = True


@dataclass(frozen=True)
class Example:
    name: str
    function: Callable[..., Any]
    feeds: Sequence[Sequence[Any]]
    """One list of inputs for each signature. They all share the function's nodes."""
    gradient: bool = True
    calls: int = 1


def variable(*shape: int, resource: bool = False, **options: Any) -> Any:
    return v1.Variable(normal(*shape) / 2, use_resource=resource, **options)


def placeholder(value: Any) -> tf.Tensor:
    return v1.placeholder(np.asarray(value).dtype, np.shape(value))


def either(*inputs: Array) -> list[list[Any]]:
    return [[*inputs, np.True_], [*inputs, np.False_]]


# Conditionals


def cond(x: tf.Tensor, flag: tf.Tensor) -> Any:
    w, b = variable(2, 2), variable(2, resource=True)
    return v1.cond(flag, lambda: (tf.tanh(x @ w), x, 1), lambda: (x + b, tf.sin(x), 2))


def nested_case(x: tf.Tensor, n: tf.Tensor) -> Any:
    def inner() -> tf.Tensor:
        return v1.cond(n < 1, lambda: v1.cond(n < 1, lambda: x * x, lambda: x), lambda: tf.exp(x))

    return v1.case([(n < 2, inner), (n < 3, lambda: -x)], default=lambda: tf.cos(x))


def learning_phase(x: tf.Tensor, flag: tf.Tensor) -> Any:
    for scale in (2.0, 3.0):
        x = tf.sin(v1.cond(flag, lambda x=x, scale=scale: tf.reshape(x * scale, [-1, 2]), lambda x=x: x + 1))
    return x


def switch_and_merge(x: tf.Tensor, flag: tf.Tensor) -> Any:
    if_false, if_true = tf.raw_ops.Switch(data=x, pred=flag)
    return list(tf.raw_ops.Merge(inputs=[tf.square(if_true), if_false]))


def guarded(x: tf.Tensor) -> Any:
    with tf.control_dependencies([tf.Assert(tf.reduce_all(x > 0), ["not positive", x])]):
        return tf.sqrt(x)


def batch_normalization(x: tf.Tensor, *flag: tf.Tensor) -> Any:
    training = v1.placeholder_with_default(flag[0] if flag else False, [])
    return v1.layers.batch_normalization(x, training=training, moving_mean_initializer=v1.ones_initializer())


def assigning_cond(x: tf.Tensor, flag: tf.Tensor) -> Any:
    total = variable(2)
    return x * v1.cond(flag, lambda: v1.assign_add(total, [1.0, 2.0]), lambda: tf.identity(total))


def cond_forces(x: tf.Tensor, flag: tf.Tensor) -> Any:
    def inner() -> tf.Tensor:
        return tf.tanh(v1.cond(tf.reduce_sum(x) > -9, lambda: tf.exp(x), lambda: x))

    energy = tf.square(v1.cond(flag, inner, lambda: tf.sigmoid(x)))
    return [energy, *tf.gradients(energy, x)]


# Loops


def repeat(count: Any, step: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], start: tf.Tensor) -> tf.Tensor:
    return v1.while_loop(lambda i, _: i < count, lambda i, y: (i + 1, step(i, y)), [0, start])[1]


def nested_loops(x: tf.Tensor, n: tf.Tensor) -> Any:
    w, b = variable(2, 2), variable(2, resource=True)
    return repeat(n, lambda i, y: repeat(i + 1, lambda _, z: tf.tanh(z @ w + b), y) + x, x)


def cond_in_loop(x: tf.Tensor) -> Any:
    return repeat(3, lambda i, y: v1.cond(tf.equal(i, 1), lambda: tf.sin(y) * x, lambda: tf.tanh(y)), x)


def loop_in_cond(x: tf.Tensor, flag: tf.Tensor) -> Any:
    return v1.cond(flag, lambda: repeat(2, lambda _, y: y * x, x), lambda: -x)


def assigning_loop(x: tf.Tensor) -> Any:
    counters = [v1.Variable(1.0, use_resource=resource) for resource in (False, True)]

    def step(_: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.control_dependencies([v1.assign_add(counter, 0.5) for counter in counters]):
            return tf.sin(y)

    y = repeat(3, step, x)
    with tf.control_dependencies([y]):
        return [y, *(counter.read_value() + 0 for counter in counters)]


def sharing_loop(step: Callable[[tf.Tensor, tf.Tensor], tf.Tensor], tested: bool = True) -> Callable[[tf.Tensor], Any]:
    """A loop whose test counts in a variable, and whose body uses the count."""

    def loop(x: tf.Tensor) -> Any:
        counter, counts = v1.Variable(0.0, use_resource=True), []

        def test(i: tf.Tensor, _: tf.Tensor) -> tf.Tensor:
            counts.append(tf.identity(counter.assign_add(1.0)))
            return i + (0 * counts[0] if tested else 0.0) < 3

        y = v1.while_loop(test, lambda i, y: (i + 1, step(counts[0], y)), [0.0, x], parallel_iterations=1)[1]
        with tf.control_dependencies([y]):
            return [y, counter.read_value()] if tested else y

    return loop


def branch_on_count(count: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    return v1.cond(count > 2, lambda: y * 2 + count, lambda: y - 1)


def wait_for_count(count: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
    with tf.control_dependencies([count]):
        return y + 1


def shared_draw(x: tf.Tensor) -> Any:
    """The body sees only draws that passed the test, so the result is true."""

    def greatest_below_half(_: tf.Tensor, start: tf.Tensor) -> tf.Tensor:
        draws = []

        def test(_: tf.Tensor) -> tf.Tensor:
            draws.append(tf.random.uniform([]))
            return draws[0] < 0.5

        return v1.while_loop(test, lambda most: tf.maximum(most, draws[0]), [start])

    return repeat(40, greatest_below_half, x) < 0.5


def shared_value(x: tf.Tensor) -> Any:
    halves = []

    def test(i: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        halves.extend(tf.unstack(v1.cond(i < 1, lambda: tf.sin(y), lambda: repeat(2, lambda _, z: z * y, y))))
        return tf.cast(i, tf.float32) + 0 * halves[0][0] < 3

    return v1.while_loop(test, lambda i, y: (i + 1, y * halves[1] + halves[0]), [0, x])[1]


def overridden(x: tf.Tensor) -> Any:
    with v1.get_default_graph().gradient_override_map({"Round": "Identity", "Unpack": "Mine", "Identity": "Mine"}):
        outputs = [tf.round(x), tf.unstack(x)[1], tf.identity(x)]
    return [*(2 * output for output in outputs), 3 * x]


def dynamic_rnn(x: tf.Tensor, lengths: tf.Tensor) -> Any:
    outputs, state = v1.nn.dynamic_rnn(v1.nn.rnn_cell.LSTMCell(2), x, lengths, dtype=tf.float32)
    v1.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(state.c))
    return [outputs, state.c]


def map_and_scan(x: tf.Tensor) -> Any:
    return tf.scan(lambda total, row: total * row + 1, v1.map_fn(tf.sin, x))


def arrays(x: tf.Tensor) -> Any:
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    growing = tf.TensorArray(tf.float32, 0, dynamic_size=True, element_shape=[2]).write(2, x[0]).write(0, x[1])
    empty = tf.TensorArray(tf.float32, 0, element_shape=[2])
    outputs = [pieces.concat(), growing.stack(), growing.size(), empty.stack()]
    with tf.control_dependencies(outputs):
        closed = [pieces.close(), tf.raw_ops.StackCloseV2(handle=tf.raw_ops.StackV2(max_size=1, elem_type=tf.float32))]
    with tf.control_dependencies(closed):
        return [tf.identity(output) for output in outputs]


def forces(function: Callable[[tf.Tensor], tf.Tensor]) -> Callable[[tf.Tensor], Any]:
    def with_gradient(x: tf.Tensor) -> Any:
        energy = tf.square(function(x))
        return [energy, *tf.gradients(energy, x)]

    return with_gradient


# Variables


def partitioned(x: tf.Tensor) -> Any:
    rows = v1.get_variable("rows", [130, 2], partitioner=v1.fixed_size_partitioner(3), use_resource=False)
    columns = v1.get_variable("columns", [2, 5], partitioner=v1.fixed_size_partitioner(2, axis=1), use_resource=True)
    return [x @ columns, v1.nn.embedding_lookup(list(rows), [0, 64, 129]) * x[0]]


def dense(x: tf.Tensor) -> Any:
    with tf.device("/cpu:1"):
        bias = variable(2, resource=True, name="bias")
    return tf.tanh(x @ variable(2, 2, name="kernel") + bias)


def counter(x: tf.Tensor) -> Any:
    count = v1.Variable(0.0, use_resource=False, name="count", trainable=False)
    return x * v1.assign_add(tf.raw_ops.RefIdentity(input=count), 1.0)


def assignments(x: tf.Tensor) -> Any:
    last, debt = variable(3), variable(3)
    with tf.control_dependencies([v1.assign_sub(debt, last)]):
        return [v1.assign(last, x) + debt, v1.is_variable_initialized(last)]


def narrow_variables(x: tf.Tensor) -> Any:
    types = [tf.float16, tf.bfloat16, tf.float64, tf.int8, tf.int16, tf.int64, tf.uint8, tf.uint16, tf.uint32, tf.bool]
    stored = [
        v1.Variable(tf.cast([0, 100, 3] if dtype.is_unsigned else [0, -100, 3], dtype), use_resource=True)
        for dtype in types
    ]
    v1.Variable(["unused", "", "strings" * 40], name="words")
    return [x * tf.cast(value, tf.float32) for value in stored]


def scatters(updates: tf.Tensor) -> Any:
    raw = tf.raw_ops
    by_row = [getattr(raw, f"Scatter{kind}") for kind in ("Update", "Add", "Sub", "Mul", "Div", "Min", "Max")]
    by_vector = [getattr(raw, f"ScatterNd{kind}") for kind in ("Update", "Add", "Sub", "Min", "Max")]
    return [
        *(op(ref=variable(3), indices=[2, 0], updates=updates) + 0 for op in by_row),
        *(op(ref=variable(3), indices=[[2], [0]], updates=updates) + 0 for op in by_vector),
        variable(3)[::2].assign(updates) + 0,
    ]


def table(keys: tf.Tensor) -> Any:
    return v1.lookup.StaticHashTable(v1.lookup.KeyValueTensorInitializer([4, 1], [0.5, 2.5]), -1.0).lookup(keys)


def renaming_saver() -> Any:
    """Saves each variable under the name of another."""
    whole = [variable for variable in v1.global_variables() if "/part_" not in variable.name]
    names = {other.op.name: variable for variable, other in zip(whole, [*whole[1:], whole[0]], strict=True)}
    for prefix in ("rows", "columns"):
        names[f"renamed_{prefix}"] = v1.global_variables(prefix)
    return v1.train.Saver(names, sharded=True)


def signatures_of(examples: Sequence[Example]) -> dict[str, tuple[Example, Sequence[Any], Any]]:
    signatures = {}
    for example in examples:
        inputs = [placeholder(value) for value in example.feeds[0]]
        outputs = [tf.convert_to_tensor(y) for y in tf.nest.flatten(example.function(*inputs))]
        definition = v1.saved_model.predict_signature_def(
            {f"x{index}": x for index, x in enumerate(inputs)}, {f"y{index}": y for index, y in enumerate(outputs)}
        )
        for index, feeds in enumerate(example.feeds):
            signatures[f"{example.name}_{index}" if index else example.name] = (example, feeds, definition)
    return signatures


def results(folder: Path, example: Example, feeds: Sequence[Any], definition: Any) -> dict[str, Any]:
    def run(fetch: Callable[[list[tf.Tensor], list[tf.Tensor]], Any]) -> Any:
        with tf.Graph().as_default() as graph, v1.Session(config=CONFIG) as session:
            v1.saved_model.load(session, ["serve"], str(folder))
            inputs, outputs = (
                [graph.get_tensor_by_name(side[f"{letter}{index}"].name) for index in range(len(side))]
                for letter, side in (("x", definition.inputs), ("y", definition.outputs))
            )
            fetches = fetch(inputs, outputs)
            for _ in range(example.calls - 1):
                session.run(outputs, dict(zip(inputs, feeds, strict=True)))
            return session.run(fetches, dict(zip(inputs, feeds, strict=True)))

    def stored(values: Sequence[Any], exact: bool = False) -> list[Any]:
        return [encoded(tf.constant(value), exact) for value in values]

    outputs = run(lambda _, outputs: outputs)
    record = {"inputs": stored(feeds, exact=True), "outputs": stored(outputs), "calls": example.calls}
    if example.gradient:
        weights = [
            np.asarray((integers(-20, 20, *y.shape) + 0.5) / 10, y.dtype) for y in outputs if y.dtype.kind == "f"
        ]

        def gradients(inputs: list[tf.Tensor], outputs: list[tf.Tensor]) -> Any:
            targets, sources = ([x for x in side if x.dtype.is_floating] for side in (outputs, inputs))
            return [tf.convert_to_tensor(gradient) for gradient in tf.gradients(targets, sources, weights)]

        record |= {"weights": stored(weights, exact=True), "gradients": stored(run(gradients)), "forward": True}
    return record


def slim(folder: Path) -> None:
    """Drops the hints, and the Python contexts that only `tf.gradients` needs. Unreachable nodes stay."""
    model = saved_graph.read(folder)
    for graph in model.meta_graphs:
        graph.meta_info_def.ClearField("stripped_op_list")
        for collection in ("cond_context", "while_context"):
            graph.collection_def.pop(collection, None)
        for node in graph.graph_def.node:
            for hint in ("_output_shapes", "_class"):
                node.attr.pop(hint, None)
    (folder / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))


def store(
    family: str, examples: Sequence[Example], saver: Callable[[], Any] = lambda: None, frozen: bool = False
) -> None:
    folder = STORED / f"tensorflow1_{family}"
    shutil.rmtree(folder, ignore_errors=True)
    builder = v1.saved_model.Builder(str(folder))
    with tf.Graph().as_default() as graph, v1.Session(config=CONFIG) as session:
        v1.set_random_seed(0)
        signatures = signatures_of(examples)
        definitions = {name: definition for name, (_, _, definition) in signatures.items()}
        definitions["serving_default"] = definitions[examples[0].name]
        session.run(v1.global_variables_initializer())
        if frozen:
            kept = [y.name.split(":")[0] for definition in definitions.values() for y in definition.outputs.values()]
            constants = v1.graph_util.convert_variables_to_constants(session, graph.as_graph_def(), kept)
            with tf.Graph().as_default(), v1.Session(config=CONFIG) as other:
                tf.import_graph_def(constants, name="")
                builder.add_meta_graph_and_variables(other, ["serve"], definitions)
        else:
            builder.add_meta_graph_and_variables(
                session, ["serve"], definitions, saver=saver(), main_op=v1.tables_initializer()
            )
    builder.save()

    records = {name: results(folder, *signature) for name, signature in signatures.items()}
    slim(folder)
    ops = saved_graph.reachable_ops(saved_graph.read(folder).meta_graphs[0], list(records))
    text = json.dumps({"ops": ops, "examples": records}, separators=(",", ":"))
    (folder / "examples.json").write_text(text + "\n")
    print(f"{folder.name}: {sum(path.stat().st_size for path in folder.rglob('*')) // 1000} KB", flush=True)


def store_tag_sets() -> None:
    """Three graphs on one variable, which is 3. They give x times 3, 30 and 300."""
    folder = STORED / "tensorflow1_tags"
    shutil.rmtree(folder, ignore_errors=True)
    builder = v1.saved_model.Builder(str(folder))
    for power, tags in enumerate([["serve"], ["serve", "gpu"], ["train"]]):
        with tf.Graph().as_default(), v1.Session(config=CONFIG) as session:
            x = v1.placeholder(tf.float32, [], "x")
            y = x * v1.Variable(3.0, use_resource=False, name="scale") * 10**power
            definitions = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
            session.run(v1.global_variables_initializer())
            if power == 0:
                builder.add_meta_graph_and_variables(session, tags, definitions)
            else:
                builder.add_meta_graph(tags, definitions)
    builder.save()
    slim(folder)


def main() -> None:
    tf.get_logger().setLevel("ERROR")
    v1.disable_control_flow_v2()
    v1.disable_resource_variables()
    harness.reseed("tensorflow1")
    x, rows, images = normal(2, 2), normal(3, 2), normal(2, 2, 1, 2)
    counts = [[x, np.int32(count)] for count in range(4)]
    store(
        "conditionals",
        [
            Example("cond", cond, either(x)),
            Example("nested_case", nested_case, counts),
            Example("learning_phase", learning_phase, either(x)),
            Example("switch_and_merge", switch_and_merge, either(x), gradient=False),
            Example("guarded", guarded, [[np.abs(x)]]),
            Example("batch_normalization", batch_normalization, either(images)),
            Example("default_phase", batch_normalization, [[x]]),
            Example("assigning_cond", assigning_cond, either(x), calls=2),
            Example("cond_forces", cond_forces, either(x), gradient=False),
        ],
    )
    store(
        "loops",
        [
            Example("nested_loops", nested_loops, counts),
            Example("cond_in_loop", cond_in_loop, [[x]]),
            Example("loop_in_cond", loop_in_cond, either(x)),
            Example("assigning_loop", assigning_loop, [[x]], gradient=False, calls=2),
            Example("map_and_scan", map_and_scan, [[rows]]),
            Example("arrays", arrays, [[rows]], gradient=False),
        ],
    )
    store("rnn", [Example("dynamic_rnn", dynamic_rnn, [[normal(2, 3, 2), np.int32([3, 2])]])])
    store(
        "saved_gradients",
        [
            Example("cond_in_loop", forces(cond_in_loop), [[x]], gradient=False),
            Example("nested_loops", forces(lambda x: nested_loops(x, tf.constant(2))), [[x]], gradient=False),
            Example("map_and_scan", forces(map_and_scan), [[rows]], gradient=False),
        ],
    )
    store(
        "variables",
        [
            Example("dense", dense, [[x]]),
            Example("partitioned", partitioned, [[x]]),
            Example("counter", counter, [[x]], calls=3),
            Example("table", table, [[np.int32([1, 2, 4])]], gradient=False),
            Example("narrow_variables", narrow_variables, [[normal(3)]]),
        ],
        saver=renaming_saver,
    )
    store(
        "frozen",
        [Example("dense", lambda x: repeat(2, lambda _, y: y * x, dense(x)), [[x]], gradient=False)],
        frozen=True,
    )
    store_tag_sets()
    harness.reseed("assignments")
    store("assignments", [Example("assignments", assignments, [[normal(3)]], gradient=False, calls=3)])
    harness.reseed("scatter")
    store("scatter", [Example("scatters", scatters, [[normal(2)]], gradient=False, calls=2)])
    harness.reseed("sharing")
    steps = {"added": tf.add, "branching": branch_on_count, "awaited": wait_for_count}
    store(
        "sharing",
        [
            *(Example(name, sharing_loop(step), [[x]], gradient=False, calls=2) for name, step in steps.items()),
            Example("untested", sharing_loop(tf.add, tested=False), [[x]], gradient=False, calls=2),
            Example("draw", shared_draw, [[np.float32(0)]], gradient=False),
            Example("value", shared_value, [[x]], gradient=False),
        ],
    )
    store("overrides", [Example("overridden", overridden, [[x]], gradient=False)])


if __name__ == "__main__":
    main()
