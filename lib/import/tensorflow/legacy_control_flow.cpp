#include "import/tensorflow/legacy_control_flow.hpp"

namespace tapegrad::importer::tensorflow {

void raise_control_flow(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op == "Merge" || node.op == "Exit") node.obstacle = "from TensorFlow 1's control flow";
  }
}

}  // namespace tapegrad::importer::tensorflow
