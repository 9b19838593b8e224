// A signature has its inputs by name alone. It calls a wrapper, which passes them on to the function that was saved, in
// that function's order.
#pragma once

#include <cstddef>
#include <vector>

#include "import/graph/contents.hpp"
#include "import/tensorflow/object_graph.hpp"

namespace tapegrad::importer::tensorflow {

/// What `Signature::rival_order` holds.
std::vector<std::size_t> find_rival_order(const Signature& signature, const Graph& outermost,
                                          const ObjectGraph& objects);

}  // namespace tapegrad::importer::tensorflow
