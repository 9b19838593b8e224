// Finding the inputs and the outputs of a graph that names none.
#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// The nodes that nothing uses, but for those that building, training and saving a model leave behind.
std::vector<std::size_t> find_outputs(const Graph& graph);

/// The placeholders that `outputs` depend on. One that has a default is listed only if no other is, and no scalar.
std::vector<std::size_t> find_inputs(const Graph& graph, const std::vector<std::size_t>& outputs);

/// For each node, whether it is one of `sources` or depends on one.
std::vector<bool> dependents_of(const Graph& graph, const std::function<bool(const Node&)>& sources);

}  // namespace tapegrad::importer::tensorflow
