#include "import/onnx/result_dtypes.hpp"

#include "import/onnx/node_facts.hpp"
#include "import/onnx/tensor_proto.hpp"

namespace tapegrad::importer::onnx {

std::optional<DType> result_dtype(const Node& node, const Wires& inputs, std::size_t output) {
  const auto as_input = [&](std::size_t place) { return place < inputs.size() ? inputs[place].dtype : std::nullopt; };

  if (node.op == "DynamicQuantizeLinear") return output == 1 ? float32 : uint8;
  if (output > 0) {
    if (is_among(node, " MaxPool TopK Unique ")) return int64;
    if (node.op == "Dropout" && opset_of(node) >= 10) return boolean;
    if (node.op == "Attention" && output == 2) return as_input(2);
    if (node.op == "BatchNormalization") return as_input(3);
    if (node.op == "LayerNormalization") return node.dtype("stash_type", float32);
  }
  if (stated_result(node) != 0) return dtype_for(element_type_of(stated_result(node)));
  if (is_classifier(node)) return output == 0 ? int64 : float32;
  if (node.op == "Unpack") return uint8;
  if (is_among(node, " Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual OptionalHasElement ")) return boolean;
  if (is_among(node, " ArgMax ArgMin NonMaxSuppression NonZero SequenceLength Shape Size ")) return int64;
  if (is_among(node, " ConvInteger MatMulInteger Multinomial ")) return int32;
  if (is_among(node,
               " BlackmanWindow ConstantOfShape HammingWindow HannWindow MelWeightMatrix RandomNormal RandomUniform "
               "SequenceEmpty ai.onnx.ml.LinearRegressor ai.onnx.ml.Normalizer ai.onnx.ml.OneHotEncoder "
               "ai.onnx.ml.SVMRegressor ai.onnx.ml.Scaler ai.onnx.ml.ZipMap ")) {
    return float32;
  }
  if (is_among(node, " CastLike DequantizeLinear RMSNormalization SequenceInsert Where ")) return as_input(1);
  if (node.op == "QuantizeLinear" && inputs.size() < 3) return uint8;
  if (is_among(node, " OneHot QuantizeLinear ")) return as_input(2);
  return as_input(is_among(node, " QLinearConv QLinearMatMul ") ? 7 : 0);
}

}  // namespace tapegrad::importer::onnx
