// The `SavedObjectGraph` of TensorFlow 2: the Python objects that were saved, and what each function captured of them.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "import/files/protobuf.hpp"
#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// It refers to the file's bytes.
class ObjectGraph {
 public:
  struct VariableFacts {
    std::string_view name;
    bool trainable;
  };

  /// What a function captured: a tensor of another function, or a node of the outermost graph, or neither.
  struct Capture {
    std::string_view function = {};
    std::string_view tensor = {};
    std::optional<std::size_t> node = {};
  };

  ObjectGraph(Message proto, const Graph& outermost);

  bool empty() const { return objects_.empty(); }

  /// Of the variable that is a node of the outermost graph.
  std::optional<VariableFacts> variable_at(std::size_t node) const;

  /// How `function` was called in Python, as a `StructuredValue`. It is empty if the file does not say.
  Message arguments_of(std::string_view function) const;

  /// The trailing parameters of `function`.
  std::vector<Capture> captures_of(std::string_view function) const;

  /// Where each result of `function` lay in the list that it returned in Python, which may also have held `None`.
  std::vector<std::size_t> places_of_results(std::string_view function) const;

 private:
  Message function_named(std::string_view name) const;
  Message object(std::int64_t id) const;

  std::vector<std::string_view> objects_;
  std::unordered_map<std::string_view, Message> functions_;
  std::unordered_map<std::int64_t, std::size_t> nodes_by_object_;
  std::unordered_map<std::size_t, std::int64_t> objects_by_node_;
};

}  // namespace tapegrad::importer::tensorflow
