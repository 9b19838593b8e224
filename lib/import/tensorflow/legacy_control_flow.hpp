#pragma once

#include "import/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// Rewrites TensorFlow 1's `Switch`, `Merge`, `Enter`, `Exit` and `NextIteration` as conditionals and loops. Every node
/// keeps its index, and one outside the control flow still gives its value there; new nodes are appended. What cannot
/// be rewritten is left, with an `obstacle`.
void raise_control_flow(Graph& graph);

}  // namespace tapegrad::importer::tensorflow
