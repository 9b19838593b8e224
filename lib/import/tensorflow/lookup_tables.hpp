// TensorFlow's immutable hash tables, with integer keys and numbers as values.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "import/files/protobuf.hpp"
#include "import/graph/dialect.hpp"
#include "import/tensorflow/library.hpp"

namespace tapegrad::importer::tensorflow {

struct LookupTable : Object {
  static constexpr std::string_view description = "a lookup table";
  static constexpr std::int64_t most_keys = 1 << 24;

  /// Each key, in order, with the place of its value.
  std::vector<std::pair<std::int64_t, std::int64_t>> places;
  Tensor values;
};

/// Makes each table of the graph a constant, with what the model's initializing op would put in it. That op is read,
/// and not run, so a table that it fills from a file or by a computation gets an obstacle.
void fill_lookup_tables(const Message& meta_graph, NamedGraph& outermost, const Dialect& dialect);

/// The same for a graph that names no initializing op, from each node of it that fills a table.
void fill_lookup_tables(Graph& graph, const Dialect& dialect);

}  // namespace tapegrad::importer::tensorflow
