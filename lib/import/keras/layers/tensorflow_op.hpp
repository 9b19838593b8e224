// Running one op of TensorFlow's through the handlers that SavedModels use.
#pragma once

#include <memory>
#include <vector>

#include "import/graph/graph.hpp"
#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

class TensorFlowOp {
 public:
  /// It calls `unsupported` if the op has no handler, or has effects.
  TensorFlowOp(Node node, bool in_float64);

  Outputs operator()(const std::vector<Tensor>& inputs) const;

 private:
  std::shared_ptr<const Node> node_;  // a kernel may refer to it
  Kernel kernel_;
};

/// How TensorFlow 2.0 to 2.3 stored an op on Keras's tensors: as its node in a graph, and its constant inputs.
Layer tensorflow_op_layer(LayerBuilder& builder);

}  // namespace tapegrad::importer::keras
