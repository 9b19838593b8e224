#include "import/tensorflow/v1/control_flow.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "import/tensorflow/v1/ops.hpp"

namespace tapegrad::importer::tensorflow {

bool has_legacy_control_flow(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [](const Node& node) { return is_op(node, "Switch") || is_op(node, "ControlTrigger"); });
}

void raise_control_flow(Graph& graph) {
  if (!has_legacy_control_flow(graph)) return;
  std::vector<std::size_t> roots = graph.effects;
  for (const Edge& result : graph.results) roots.push_back(result.node);
  raise_loops(graph, roots);
  raise_conditionals(graph, roots);
}

std::shared_ptr<const Graph> raised_between(const std::shared_ptr<const Graph>& graph, const std::vector<Edge>& feeds,
                                            const std::vector<Edge>& fetches) {
  auto raised = std::make_shared<Graph>(*graph);
  raised->results = fetches;
  for (const Edge& feed : feeds) {
    if (Node& node = raised->nodes[feed.node]; node.kind == Node::Kind::parameter) node.inputs.clear();
  }
  raise_control_flow(*raised);
  for (const std::vector<Edge>* side : {&feeds, &fetches}) {
    for (const Edge& edge : *side) {
      const Node& node = raised->nodes[edge.node];
      if (node.obstacle != inside_a_loop && node.obstacle != inside_a_branch) continue;
      throw ValueError(
          detail::message("\"", node.name, ":", edge.output, "\" is ", node.obstacle, ". Choose a tensor outside it."));
    }
  }
  return raised;
}

}  // namespace tapegrad::importer::tensorflow
