#pragma once

#include <memory>
#include <vector>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::tensorflow {

/// Whether `graph` has any of TensorFlow 1's control flow.
bool has_legacy_control_flow(const Graph& graph);

/// Rewrites TensorFlow 1's `Switch`, `Merge`, `Enter`, `Exit` and `NextIteration` as conditionals and loops, with just
/// what the graph's results and effects depend on. Every node keeps its index, and one outside the control flow still
/// gives its value there; new nodes are appended. What cannot be rewritten is left, with an `obstacle`.
void raise_control_flow(Graph& graph);

/// A copy of `graph` that is rewritten for `fetches`. Which nodes a loop or a branch runs depends on what is asked for:
/// a training graph adds its own to them. A feed or a fetch inside one is a `ValueError`.
std::shared_ptr<const Graph> raised_between(const std::shared_ptr<const Graph>& graph, const std::vector<Edge>& feeds,
                                            const std::vector<Edge>& fetches);

}  // namespace tapegrad::importer::tensorflow
