#include "import/tensorflow/graph_ends.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "import/tensorflow/v1/control_flow.hpp"
#include "import/tensorflow/v1/ops.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using Indices = std::vector<std::size_t>;

Indices nodes_where(const Graph& graph, const auto& holds) {
  Indices found;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    if (holds(index)) found.push_back(index);
  }
  return found;
}

// For each node, whether any number of steps to `neighbours` lead to it from `pending`.
std::vector<bool> reached_from(const Graph& graph, Indices pending, const auto& neighbours) {
  std::vector<bool> is_reached(graph.nodes.size());
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    if (is_reached[index]) continue;
    is_reached[index] = true;
    for (const std::size_t next : neighbours(index)) pending.push_back(next);
  }
  return is_reached;
}

bool must_be_fed(const Node& node) { return node.kind == Node::Kind::parameter && node.inputs.empty(); }

bool is_there_for_its_effect(const Node& node) {
  constexpr std::string_view beginnings =
      "Apply Assert Assign ControlTrigger Destroy InitializeTable IsVariableInitialized LookupTableImport "
      "MergeV2Checkpoints NoOp PrintV2 Queue ResourceApply ResourceScatter ResourceSparseApply Restore Save "
      "SparseApply StackClose TensorArrayClose VarIsInitializedOp";
  const std::string& op = node.op;
  if (node.name.find("AssertGuard") != std::string::npos) return true;  // the conditional around an assertion
  if (!node.bodies.empty()) return node.bodies.back()->results.empty();
  return op.find("Summary") != std::string::npos ||
         std::ranges::any_of(words_of(beginnings), [&](std::string_view start) { return op.starts_with(start); });
}

// The condition of the loop that `node` leaves, if it is an Exit.
std::optional<std::size_t> loop_left_by(const Graph& graph, const Node& node) {
  if (!is_op(node, "Exit") || node.inputs.empty()) return std::nullopt;
  const std::vector<Edge>& steering = graph.nodes[node.inputs[0].node].inputs;
  return steering.size() == 2 ? std::optional(steering[1].node) : std::nullopt;
}

// A loop has an Exit for each of its variables, and a conditional marks both branches, whether anything needs that.
void drop_control_flow(const Graph& graph, const std::vector<bool>& is_used, Indices& outputs) {
  std::set<std::optional<std::size_t>> used_loops;
  for (const std::size_t index : nodes_where(graph, [&](std::size_t at) { return is_used[at]; })) {
    if (const auto loop = loop_left_by(graph, graph.nodes[index])) used_loops.insert(loop);
  }
  std::erase_if(outputs,
                [&](std::size_t index) { return used_loops.contains(loop_left_by(graph, graph.nodes[index])); });

  Graph raised = graph;
  for (const std::size_t index : outputs) raised.results.push_back({index});
  raise_control_flow(raised);
  std::erase_if(outputs, [&](std::size_t index) {
    return raised.nodes[index].obstacle == inside_a_loop || raised.nodes[index].obstacle == inside_a_branch;
  });
}

}  // namespace

std::vector<bool> dependents_of(const Graph& graph, const std::function<bool(const Node&)>& sources) {
  std::vector<Indices> consumers(graph.nodes.size());
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    for (const std::size_t earlier : predecessors(graph.nodes[index])) consumers[earlier].push_back(index);
  }
  return reached_from(graph, nodes_where(graph, [&](std::size_t index) { return sources(graph.nodes[index]); }),
                      [&](std::size_t index) -> const Indices& { return consumers[index]; });
}

Indices find_outputs(const Graph& graph) {
  std::vector<bool> is_used(graph.nodes.size());
  for (const Node& node : graph.nodes) {
    for (const std::size_t earlier : predecessors(node)) is_used[earlier] = true;
  }
  Indices unused = nodes_where(graph, [&](std::size_t index) {
    const Node& node = graph.nodes[index];
    return !is_used[index] && node.kind != Node::Kind::parameter && !is_there_for_its_effect(node);
  });
  if (has_legacy_control_flow(graph)) drop_control_flow(graph, is_used, unused);

  const auto unused_after = [&](const auto& sources) {
    const std::vector<bool> follows = dependents_of(graph, sources);
    Indices found = unused;
    std::erase_if(found, [&](std::size_t index) { return !follows[index]; });
    return found;
  };
  Indices outputs = unused_after(must_be_fed);
  if (!outputs.empty()) return outputs;
  // A graph may have no placeholder: it draws random numbers, or is meant to be fed at another node.
  return unused_after([](const Node& node) { return node.kind == Node::Kind::op || !node.bodies.empty(); });
}

Indices find_inputs(const Graph& graph, const Indices& outputs) {
  const std::vector<bool> is_needed =
      reached_from(graph, outputs, [&](std::size_t index) { return predecessors(graph.nodes[index]); });
  Indices inputs =
      nodes_where(graph, [&](std::size_t index) { return is_needed[index] && must_be_fed(graph.nodes[index]); });
  if (!inputs.empty()) return inputs;
  return nodes_where(graph, [&](std::size_t index) {
    const Node& node = graph.nodes[index];
    return is_needed[index] && node.kind == Node::Kind::parameter && node.shape("shape") != PartialShape(std::in_place);
  });
}

}  // namespace tapegrad::importer::tensorflow
