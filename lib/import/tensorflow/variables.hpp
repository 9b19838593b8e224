// Giving a graph's variables their values from its checkpoint.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "import/graph/dialect.hpp"
#include "import/tensorflow/checkpoint/bundle.hpp"
#include "import/tensorflow/library.hpp"
#include "import/tensorflow/object_graph.hpp"

namespace tapegrad::importer::tensorflow {

class VariableLoader {
 public:
  VariableLoader(const std::filesystem::path& folder, const Message& meta_graph, NamedGraph& outermost,
                 const ObjectGraph& objects, const Dialect& dialect);

  /// Loads the variables that `roots` depend on, in the order in which they use them.
  void load_reachable(const std::vector<std::size_t>& roots);

  std::size_t count() const { return variables_.size(); }

  /// Verifies the rest of the checkpoint, and gives the variables by the index in their handles. The nodes of the
  /// others get an obstacle.
  std::vector<Variable> finish() &&;

 private:
  struct Location {
    std::string key;
    std::string part = {};

    auto operator<=>(const Location&) const = default;
  };

  void locate_by_collections(const Message& meta_graph);
  void locate_by_restore_op(std::size_t restore, const Dialect& dialect);
  void locate_originals();
  void load(std::size_t index);
  std::string unique_name(const std::string& wanted);

  NamedGraph& outermost_;
  const ObjectGraph& objects_;
  std::optional<Bundle> bundle_;
  std::filesystem::path folder_;
  std::unordered_map<const Object*, Location> locations_;  // by handle
  std::map<Location, Value> values_;                       // so that no file can have one read many times
  std::set<const Object*> trainable_;
  std::vector<bool> visited_;
  std::unordered_map<std::string, std::size_t> name_counts_;
  std::vector<Variable> variables_;
};

}  // namespace tapegrad::importer::tensorflow
