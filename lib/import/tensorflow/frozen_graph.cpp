#include "import/tensorflow/frozen_graph.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "import/graph/limits.hpp"
#include "import/rethrow.hpp"
#include "import/tensorflow/custom_gradients.hpp"
#include "import/tensorflow/dialect.hpp"
#include "import/tensorflow/graph_ends.hpp"
#include "import/tensorflow/lookup_tables.hpp"
#include "import/tensorflow/node_def.hpp"
#include "import/tensorflow/tensor_types.hpp"
#include "import/tensorflow/v1/control_flow.hpp"
#include "import/tensorflow/v1/ops.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::message;
using Indices = std::vector<std::size_t>;

// Zero if the file does not say, as is common: several of the tools that freeze a graph drop its version.
std::int64_t producer_of(const Message& graph_def) {
  enum : std::uint8_t { versions = 4, producer = 1 };
  return graph_def.message(versions).integer(producer);
}

// The graph of a tf.function takes each of its variables through a placeholder.
bool stands_for_variable(const Node& node) {
  return is_variable(node) || (node.kind == Node::Kind::parameter &&
                               node.element_type("dtype", ElementType::float32) == ElementType::resource);
}

void refuse_variables(Graph& graph, const Indices& outputs) {
  const auto variable = std::ranges::find_if(graph.nodes, stands_for_variable);
  if (variable == graph.nodes.end()) return;
  const std::vector<bool> needs_variable = dependents_of(graph, stands_for_variable);
  if (std::ranges::all_of(outputs, [&](std::size_t index) { return needs_variable[index]; })) {
    throw FileError(message("this graph was not frozen: the values of its variables, such as \"", variable->name,
                            "\", are not in the file. Restore them in Python, and write a SavedModel, or freeze the ",
                            "graph with tf.compat.v1.graph_util.convert_variables_to_constants, or that of a ",
                            "tf.function with convert_variables_to_constants_v2."));
  }
  for (Node& node : graph.nodes) {
    if (!stands_for_variable(node)) continue;
    node.kind = Node::Kind::op;
    node.obstacle = "whose value is not in the file, since the graph was not frozen";
  }
}

bool is_declared_scalar(const Node& node) { return node.shape("shape") == PartialShape(std::in_place); }

// Up to version 21, a placeholder of any shape was written as a scalar. TensorFlow's C interface checks no shape, so a
// later graph whose inputs are all scalars may be fed batches too.
void free_scalar_placeholders(Graph& graph, const Indices& inputs, std::int64_t producer) {
  constexpr std::int64_t last_without_scalars = 21;
  const auto is_scalar = [&](std::size_t index) { return is_declared_scalar(graph.nodes[index]); };
  if (producer > last_without_scalars && !std::ranges::all_of(inputs, is_scalar)) return;
  for (Node& node : graph.nodes) {
    if (node.kind == Node::Kind::parameter && is_declared_scalar(node)) node.attributes().erase("shape");
  }
}

// Keras gave its learning phase no shape. Saying that it is a scalar lets the command read it from a CSV file.
void make_predicates_scalars(Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (!is_op(node, "Switch") || node.inputs.size() != 2) continue;
    Node* source = &graph.nodes[node.inputs[1].node];
    for (std::size_t hops = 0; hops < limits::nesting && source->inputs.size() == 1; ++hops) {
      if (source->kind == Node::Kind::identity) source = &graph.nodes[source->inputs[0].node];
    }
    if (source->kind == Node::Kind::parameter) source->attributes()["shape"] = PartialShape(std::in_place);
  }
}

Terminal terminal_at(const Graph& graph, Edge edge, std::string_view name) {
  const Node& node = graph.nodes[edge.node];
  Terminal terminal = terminal_of(name, message(node.name, ":", edge.output), type_at(graph, edge),
                                  node.kind == Node::Kind::parameter ? node.shape("shape") : std::nullopt);
  terminal.edge = edge;
  return terminal;
}

std::vector<Terminal> terminals_at(const Graph& graph, const Indices& nodes) {
  std::vector<Terminal> terminals;
  terminals.reserve(nodes.size());
  for (const std::size_t index : nodes) terminals.push_back(terminal_at(graph, {index}, graph.nodes[index].name));
  return terminals;
}

// A tf.function's results are Identity, Identity_1 and so on, which freezing shuffles.
void restore_order_of_results(std::vector<Terminal>& outputs) {
  const auto is_result = [](const Terminal& output) { return output.spec.name.starts_with("Identity"); };
  if (!std::ranges::all_of(outputs, is_result)) return;
  std::ranges::sort(outputs, {}, [](const Terminal& y) { return std::pair(y.spec.name.size(), y.spec.name); });
}

Contents parse_graph(const Message& graph_def, const LoadModelOptions& options) {
  Library library(graph_def, {});
  NamedGraph outermost = library.outermost();
  Graph& graph = *outermost.graph;
  if (graph.nodes.empty()) throw FileError("it holds no nodes, so it is truncated or is not a TensorFlow graph.");
  const std::int64_t producer = producer_of(graph_def);

  Contents contents;
  contents.description = "frozen TensorFlow graph";
  if (producer != 0) contents.description += message(" of version ", producer);
  contents.graph = outermost.graph;
  contents.dialect = make_dialect(options.handlers);

  const Indices outputs = find_outputs(graph);
  refuse_variables(graph, outputs);
  const Indices inputs = find_inputs(graph, outputs);
  free_scalar_placeholders(graph, inputs, producer);
  make_predicates_scalars(graph);
  Signature& signature = contents.signatures["main"] = {terminals_at(graph, inputs), terminals_at(graph, outputs)};
  restore_order_of_results(signature.outputs);
  contents.has_guessed_signature = true;

  fill_lookup_tables(graph, *contents.dialect);
  mark_lost_gradients(library);
  if (has_legacy_control_flow(graph)) contents.graph_between = std::bind_front(raised_between, contents.graph);
  contents.find_tensor = [outermost = std::move(outermost)](std::string_view name) {
    const std::optional<Edge> edge = find_edge(outermost.nodes, name);
    return edge ? std::optional(terminal_at(*outermost.graph, *edge, name)) : std::nullopt;
  };
  return contents;
}

}  // namespace

Contents read_frozen_graph(const File& file, const std::string& path, const LoadModelOptions& options) {
  if (options.tags && !options.tags->empty())
    detail::fail<ValueError>(path, "a frozen graph has no tags. Leave them out.");
  const std::string bytes = file.contents(limits::graph_bytes);
  try {
    Contents contents = parse_graph(Message(bytes), options);
    contents.path = path;
    return contents;
  } catch (const protozero::end_of_buffer_exception&) {
    detail::fail<FileError>(path,
                            "it is truncated or damaged: a field runs past the end of its message. Get a fresh copy.");
  } catch (const protozero::exception&) {
    detail::fail<FileError>(path, "it is damaged, or is not a TensorFlow graph.");
  } catch (...) {
    rethrow_at(path);
  }
}

}  // namespace tapegrad::importer::tensorflow
