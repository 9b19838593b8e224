// What a parser makes of a model file.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/import/model.hpp>

#include "import/graph/dialect.hpp"

namespace tapegrad::importer {

/// An input or an output.
struct Terminal {
  TensorSpec spec;
  /// What the file calls the type of its elements, if it says.
  std::string type_name;
  /// Absent if it is not one dense tensor.
  std::optional<Edge> edge;
};

struct Signature {
  std::vector<Terminal> inputs;
  std::vector<Terminal> outputs;
  /// Places among `inputs`, in the order in which the saved function takes them. Empty if that is the same, or unknown.
  std::vector<std::size_t> rival_order = {};
};

struct Contents {
  /// What starts each message.
  std::string path;
  /// The format and what wrote it, for summaries.
  std::string description;
  /// Where its variables and constants are, and its ops run.
  Device device = default_device();
  std::shared_ptr<const Graph> graph;
  /// If set, it gives the graph to plan with between these inputs and outputs, in which every node keeps its index.
  std::function<std::shared_ptr<const Graph>(const std::vector<Edge>& feeds, const std::vector<Edge>& fetches)>
      graph_between;
  std::shared_ptr<const Dialect> dialect;
  std::map<std::string, Signature, std::less<>> signatures;
  /// Whether the file names no inputs and outputs, so that a caller may well want others than its signature's.
  bool has_guessed_signature = false;
  /// Any tensor of the outermost graph, by its name.
  std::function<std::optional<Terminal>(std::string_view name)> find_tensor;

  /// By the index in their handles. The first `listed_variables` are those that the signatures use.
  std::vector<Variable> variables;
  std::size_t listed_variables = 0;
};

}  // namespace tapegrad::importer
