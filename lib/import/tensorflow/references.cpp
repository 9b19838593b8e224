#include "import/tensorflow/references.hpp"

#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/tensorflow/node_def.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

// What a loop changes, and what a branch gives, travels as a value.
bool hands_on_a_reference(const Node& node) {
  return node.op == "RefSwitch" || node.op == "RefIdentity" ||
         (node.op == "RefEnter" && node.flag("is_constant", false));
}

bool takes_a_reference(const Node& node) {
  const std::string_view op = node.op;
  return op.starts_with("Assign") || op.starts_with("Apply") || op == "IsVariableInitialized" ||
         op == "StridedSliceAssign" || (op.starts_with("Scatter") && op != "ScatterNd") || hands_on_a_reference(node);
}

// Which nodes give a reference.
std::vector<bool> find_references(const Graph& graph) {
  std::unordered_multimap<std::size_t, std::size_t> handed_to;
  std::vector<std::size_t> pending;
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    if (is_variable(node) && node.op != "VarHandleOp") pending.push_back(index);
    if (hands_on_a_reference(node) && !node.inputs.empty()) handed_to.emplace(node.inputs[0].node, index);
  }
  std::vector<bool> is_reference(graph.nodes.size());
  while (!pending.empty()) {
    const std::size_t index = pending.back();
    pending.pop_back();
    is_reference[index] = true;
    for (auto [at, end] = handed_to.equal_range(index); at != end; ++at) pending.push_back(at->second);
  }
  return is_reference;
}

Node read_of(const Graph& graph, Edge variable, const Node& user) {
  Node read;
  read.name = graph.nodes[variable.node].name + "/read";
  read.op = "ReadVariableOp";
  read.inputs = {variable};
  read.after = user.after;
  return read;
}

}  // namespace

void make_reads_explicit(Graph& graph) {
  const std::vector<bool> is_reference = find_references(graph);
  for (std::size_t index = 0; index < is_reference.size(); ++index) {
    for (std::size_t i = takes_a_reference(graph.nodes[index]) ? 1 : 0; i < graph.nodes[index].inputs.size(); ++i) {
      const Edge source = graph.nodes[index].inputs[i];
      if (!is_reference[source.node]) continue;
      graph.nodes.push_back(read_of(graph, source, graph.nodes[index]));
      graph.nodes[index].inputs[i] = {graph.nodes.size() - 1};
    }
  }
}

}  // namespace tapegrad::importer::tensorflow
