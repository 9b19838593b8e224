// A `GraphDef` and its library of functions, as neutral graphs.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/files/protobuf.hpp"
#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

using NodesByName = std::unordered_map<std::string, std::size_t>;

/// The edge for "node" or "node:1".
std::optional<Edge> find_edge(const NodesByName& nodes, std::string_view tensor_name);

struct NamedGraph {
  std::shared_ptr<Graph> graph;
  NodesByName nodes;
};

/// Parses functions as they are asked for, so those that nothing calls may hold anything. It refers to the file's
/// bytes.
class Library {
 public:
  /// A node that asks for the saved gradient `key`.
  struct GradientRequest {
    Graph* graph;
    std::size_t node;
    std::string key;
  };

  /// From a `GraphDef`, and an `OpList` that gives the outputs of ops without a built-in handler.
  Library(Message graph_def, Message op_list);

  /// TensorFlow 1's control flow is still to be raised in it.
  NamedGraph outermost();
  const NamedGraph& function(std::string_view name);
  /// The function, if it has been asked for.
  const NamedGraph* parsed_function(std::string_view name) const;

  /// Grows as functions are parsed.
  std::vector<GradientRequest>& gradient_requests() { return gradient_requests_; }

 private:
  class Builder;

  /// What a node calls whose op is the function `name`: that, under the gradient which the library names for it.
  std::shared_ptr<const Graph> function_as_op(std::string_view name);
  void count_nodes(std::size_t count);

  Message graph_def_;
  std::unordered_map<std::string_view, Message> definitions_;
  std::unordered_map<std::string_view, Message> op_definitions_;
  std::unordered_map<std::string_view, std::string_view> gradient_names_;
  std::map<std::string_view, NamedGraph> functions_;
  std::map<std::string_view, std::shared_ptr<const Graph>> functions_as_ops_;
  std::vector<std::string_view> open_;  // being parsed, outermost first
  std::vector<GradientRequest> gradient_requests_;
  std::size_t node_count_ = 0;
};

}  // namespace tapegrad::importer::tensorflow
