// What the two halves of the rewriting of TensorFlow 1's control flow share.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "import/graph/graph.hpp"
#include "import/graph/limits.hpp"

namespace tapegrad::importer::tensorflow {

inline constexpr int legacy_nesting_limit = limits::nesting;

/// The obstacles of what is left of a node once it is in a body.
inline constexpr const char* inside_a_loop = "inside a loop, where it has no single value";
inline constexpr const char* inside_a_branch = "inside a branch of a conditional, where it may have no value";

/// Whether `node` is the op `name`, or its variant for references to variables.
inline bool is_op(const Node& node, std::string_view name) {
  const std::string_view op = node.op;
  return node.kind == Node::Kind::op && (op == name || (op.starts_with("Ref") && op.substr(3) == name));
}

/// The nodes that `node` waits for, by value or not.
inline std::vector<std::size_t> predecessors(const Node& node) {
  std::vector<std::size_t> nodes = node.after;
  for (const Edge& input : node.inputs) nodes.push_back(input.node);
  return nodes;
}

inline void make_identity(Node& node, std::vector<Edge> inputs) {
  node.kind = Node::Kind::identity;
  node.inputs = std::move(inputs);
}

/// Leaves only a name and the reason why it cannot run.
inline void obstruct(Node& node, std::string reason) {
  node.kind = Node::Kind::op;
  node.inputs.clear();
  node.after.clear();
  node.obstacle = std::move(reason);
}

/// Appends a parameter to `body`, and gives its index among the nodes.
inline std::size_t add_parameter(Graph& body, std::string name) {
  body.parameters.push_back(body.nodes.size());
  Node& parameter = body.nodes.emplace_back();
  parameter.kind = Node::Kind::parameter;
  parameter.name = std::move(name);
  return body.parameters.back();
}

/// Rewrites the loops that `roots` depend on, with all the control flow in them.
void raise_loops(Graph& graph, std::span<const std::size_t> roots);

/// Rewrites the conditionals that `roots` depend on, once the loops are gone.
void raise_conditionals(Graph& graph, std::span<const std::size_t> roots);

}  // namespace tapegrad::importer::tensorflow
