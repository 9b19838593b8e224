#include "import/onnx/hidden_types.hpp"

#include "import/onnx/dialect.hpp"
#include "import/onnx/small_types.hpp"
#include "import/onnx/tensor_proto.hpp"

namespace tapegrad::importer::onnx {
namespace {

// The input whose type the result has, for ops where that is not their data.
std::optional<std::size_t> typical_input(std::string_view op) {
  if (op == "EyeLike" || op == "ai.onnx.ml.ArrayFeatureExtractor") return 0;
  if (op == "CastLike") return 1;
  if (op == "OneHot" || op == "QuantizeLinear") return 2;
  if (op == "QLinearConv" || op == "QLinearMatMul") return 7;
  return std::nullopt;
}

bool is_narrow_integer(ElementType type) {
  using enum ElementType;
  return type == int8 || type == int16 || type == uint16 || type == uint32 || type == uint64;
}

}  // namespace

std::optional<ElementType> narrow_input(const Node& node, std::size_t input) {
  const ElementType type = element_type_of(hidden_input(node, input));
  return is_narrow_integer(type) ? std::optional(type) : std::nullopt;
}

std::int64_t if_hidden(std::int64_t number) {
  return is_narrow_integer(element_type_of(number)) || small_type_of(number) != nullptr ? number : 0;
}

void check_hidden_inputs(const Node& node) {
  for (std::size_t input = 0; input < node.inputs.size(); ++input) {
    const std::int64_t type = hidden_input(node, input);
    if (type != class_names && small_type_of(type) == nullptr) continue;
    if (is_among(node, " Flatten Gather Reshape Shape Size Slice Squeeze Transpose Unsqueeze ")) continue;
    const bool knows = type == class_names ? node.op == "ai.onnx.ml.ArrayFeatureExtractor"
                                           : is_among(node,
                                                      " Cast CastLike DequantizeLinear Optional OptionalGetElement "
                                                      "OptionalHasElement Pad QuantizeLinear TensorScatter ");
    if (!knows) unsupported("on " + type_name_of(type));
  }
}

std::int64_t hidden_output(const Node& node) {
  if (stated_result(node) != 0) return if_hidden(stated_result(node));
  if (is_classifier(node) && !node.texts("classlabels_strings").empty()) return class_names;
  if (const auto input = typical_input(node.op)) return hidden_input(node, *input);
  const Handler* handler = find_handler(node.op);
  if (!handler || handler->traits.narrow != Narrow::kept) return 0;
  const std::size_t inputs = node.op == "Pow" ? 1 : node.inputs.size();
  for (std::size_t input = 0; input < inputs; ++input) {
    if (const std::int64_t type = hidden_input(node, input); type != 0) return type;
  }
  return 0;
}

}  // namespace tapegrad::importer::onnx
