#pragma once

#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// TensorFlow 1's variables are references, which are read wherever a value is needed. This adds a node for each read.
void make_reads_explicit(Graph& graph);

}  // namespace tapegrad::importer::tensorflow
