// One `NodeDef` as a node of the neutral graph.
#pragma once

#include <string_view>
#include <vector>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// A node whose references to others are still names, which point into the file.
struct NamedNode {
  Node node;
  std::vector<std::string_view> inputs;
  std::vector<std::string_view> after;
  /// Its bodies, in the order that its kind takes them.
  std::vector<std::string_view> functions;
  /// The key of the gradient that replaces its own.
  std::string gradient;
};

NamedNode parse_node(std::string_view message);

/// The ops that become nodes of other kinds than `op`, and so need no handler.
std::vector<std::string_view> structural_op_names();

/// Whether it is a variable. Its constant is then a `Handle` with no index yet.
bool is_variable(const Node& node);

}  // namespace tapegrad::importer::tensorflow
