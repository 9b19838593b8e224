"""Finds the ops that a SavedModel's signatures reach, and drops what loading it does not need."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from tensorflow.core.framework.function_pb2 import FunctionDef
from tensorflow.core.framework.node_def_pb2 import NodeDef
from tensorflow.core.protobuf.meta_graph_pb2 import MetaGraphDef
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

HINTS = (
    "_class",
    "_output_shapes",
    "_input_shapes",
    "_user_specified_name",
    "_collective_manager_ids",
    "_read_only_resource_inputs",
    "_has_manual_control_dependencies",
    "_construction_context",
    "config_proto",
    "debug_name",
)


def read(folder: Path) -> SavedModel:
    return SavedModel.FromString((folder / "saved_model.pb").read_bytes())


def needed_nodes(nodes: Iterable[NodeDef], tensors: Iterable[str]) -> dict[str, NodeDef]:
    """The nodes on which `tensors` depend, by name."""
    unseen = {node.name: node for node in nodes}
    needed = {}
    pending = list(tensors)
    while pending:
        if (node := unseen.pop(pending.pop().lstrip("^").split(":")[0], None)) is not None:
            needed[node.name] = node
            pending.extend(node.input)
    return needed


def callees(node: NodeDef) -> Iterator[str]:
    yield node.op
    for value in node.attr.values():
        yield from (function.name for function in [value.func, *value.list.func] if function.name)


def signature_outputs(graph: MetaGraphDef, keys: Iterable[str]) -> list[str]:
    return [output.name for key in keys for output in graph.signature_def[key].outputs.values()]


def called_functions(
    graph: MetaGraphDef, nodes: Iterable[NodeDef], roots: Iterable[str] = ()
) -> dict[str, FunctionDef]:
    """The functions named in `roots`, and those that they or `nodes` call, by name."""
    unseen = {function.signature.name: function for function in graph.graph_def.library.function}
    called = {}
    pending = [*roots, *(name for node in nodes for name in callees(node))]
    while pending:
        if (function := unseen.pop(pending.pop(), None)) is not None:
            called[function.signature.name] = function
            pending.extend(name for node in function.node_def for name in callees(node))
    return called


def reachable_ops(graph: MetaGraphDef, keys: Sequence[str]) -> list[str]:
    """The names of the ops that the signatures `keys` run."""
    nodes = list(needed_nodes(graph.graph_def.node, signature_outputs(graph, keys)).values())
    functions = called_functions(graph, nodes)
    for function in functions.values():
        nodes += needed_nodes(function.node_def, [*function.ret.values(), *function.control_ret.values()]).values()
    return sorted({node.op for node in nodes} - set(functions))


def number_nodes(function: FunctionDef) -> None:
    """Names are half of a file. Those of arguments are in lower case, so these cannot clash with them."""
    short = {node.name: f"N{index}" for index, node in enumerate(function.node_def)}

    def renamed(tensor: str) -> str:
        return re.sub(r"[^^:]+", lambda name: short.get(name[0], name[0]), tensor, count=1)

    for node in function.node_def:
        node.name = short[node.name]
        node.input[:] = map(renamed, list(node.input))
    for results in (function.ret, function.control_ret):
        results.update({key: renamed(tensor) for key, tensor in results.items()})


def slim(folder: Path) -> None:
    """Rewrites the SavedModel in `folder` without op definitions, hints, long names and the means to save it again."""
    model = read(folder)
    graph = model.meta_graphs[0]
    graph.meta_info_def.ClearField("stripped_op_list")
    graph.graph_def.ClearField("debug_info")

    nodes, functions = graph.graph_def.node, graph.graph_def.library.function
    roots = [*signature_outputs(graph, graph.signature_def), graph.saver_def.restore_op_name]
    roots += [given.name for signature in graph.signature_def.values() for given in signature.inputs.values()]
    needed = set(needed_nodes(nodes, roots))
    for index in reversed(range(len(nodes))):
        if nodes[index].name not in needed:
            del nodes[index]

    # A saved gradient refers by name to the tensors that it captures.
    objects = graph.object_graph_def
    captured_from = {saved.captured_tensor.concrete_function for saved in objects.nodes}
    rules = [rule.gradient_func for rule in graph.graph_def.library.registered_gradients]
    called = set(called_functions(graph, nodes, [*objects.concrete_functions, *captured_from, *rules]))
    for index in reversed(range(len(functions))):
        if functions[index].signature.name not in called:
            del functions[index]
    for function in functions:
        if function.signature.name not in captured_from:
            number_nodes(function)

    every_node = [*nodes, *(node for function in functions for node in function.node_def)]
    for node in every_node:
        node.ClearField("experimental_debug_info")
    # TensorFlow's gradients need the shapes of a function's arguments, so their hints stay.
    for holder in [*every_node, *functions]:
        for hint in HINTS:
            if hint in holder.attr:
                del holder.attr[hint]

    (folder / "saved_model.pb").write_bytes(model.SerializeToString(deterministic=True))
    (folder / "fingerprint.pb").unlink(missing_ok=True)
