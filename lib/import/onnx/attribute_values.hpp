// The values of ONNX's attributes.
#pragma once

#include <map>
#include <string_view>
#include <unordered_map>

#include "import/graph/graph.hpp"
#include "import/onnx/protos.hpp"
#include "import/onnx/tensor_proto.hpp"

namespace tapegrad::importer::onnx {

/// The attributes of one use of a node, by name, once references to those of its function are followed.
using Settings = std::map<std::string_view, const AttributeProto*>;

/// Reads the attributes of one model. It may call `unsupported`.
class AttributeReader {
 public:
  explicit AttributeReader(TensorReader& tensors) : tensors_(tensors) {}

  /// Gives `node` each of `settings` that `OpAttributes` can hold. Those of a standard op that name an element type
  /// become one. If that is the type of its result, as is that of a tensor named "value", `stated_result` tells it.
  void fill(Node& node, const Settings& settings, bool is_standard);

 private:
  const StoredTensor& tensor_in(std::string_view bytes, bool is_sparse);

  TensorReader& tensors_;
  // By their place in the file, so that all calls of a function share them.
  std::unordered_map<const char*, StoredTensor> known_;
};

/// The value of a Constant whose attributes are filled in.
Tensor constant_value(const Node& node);

}  // namespace tapegrad::importer::onnx
