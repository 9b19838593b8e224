#include "import/onnx/result_dtypes.hpp"

#include "import/onnx/node_facts.hpp"

namespace tapegrad::importer::onnx {

std::optional<DType> result_dtype(const Node& node, const Wires& inputs, std::size_t output) {
  const std::string word = ' ' + node.op + ' ';
  const auto is_among = [&](std::string_view ops) { return ops.find(word) != std::string_view::npos; };
  const auto as_input = [&](std::size_t place) { return place < inputs.size() ? inputs[place].dtype : std::nullopt; };

  if (node.op == "DynamicQuantizeLinear") return output == 1 ? float32 : uint8;
  if (output > 0) {
    if (is_among(" MaxPool TopK Unique ")) return int64;
    if (node.op == "Dropout" && opset_of(node) >= 10) return boolean;
    if (node.op == "BatchNormalization") return as_input(3);
    if (node.op == "LayerNormalization") return node.dtype("stash_type", float32);
  }
  for (const std::string_view name : {"to", "dtype", "output_dtype", "output_datatype", "#value type"}) {
    if (node.has(name)) return node.dtype(name);
  }
  if (is_among(" Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual OptionalHasElement ")) return boolean;
  if (is_among(" ArgMax ArgMin NonMaxSuppression NonZero SequenceLength Shape Size ")) return int64;
  if (is_among(" ConvInteger MatMulInteger Multinomial ")) return int32;
  if (is_among(" BlackmanWindow ConstantOfShape HammingWindow HannWindow MelWeightMatrix RandomNormal RandomUniform "
               "SequenceEmpty ai.onnx.ml.LinearRegressor ai.onnx.ml.Normalizer ai.onnx.ml.SVMRegressor "
               "ai.onnx.ml.Scaler ")) {
    return float32;
  }
  if (is_among(" CastLike DequantizeLinear RMSNormalization SequenceInsert Where ")) return as_input(1);
  if (node.op == "QuantizeLinear" && inputs.size() < 3) return uint8;
  if (is_among(" OneHot QuantizeLinear ")) return as_input(2);
  return as_input(is_among(" QLinearConv QLinearMatMul ") ? 7 : 0);
}

}  // namespace tapegrad::importer::onnx
