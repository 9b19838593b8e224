// What the parser tells a handler about its node. These are attributes under names that no op has, so that nodes which
// differ in them are not merged. An attribute that names an element type, such as Cast's `to`, is an `ElementType`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

/// The version of its domain's operator set that the node was written for.
inline std::int64_t opset_of(const Node& node) { return node.integer("#opset"); }

/// How many outputs it lists, counting those with no name. A handler must give at least as many.
inline std::size_t output_count(const Node& node) { return static_cast<std::size_t>(node.integer("#outputs")); }

/// Whether its op is one of `ops`, which each have a space on both sides.
inline bool is_among(const Node& node, std::string_view ops) {
  return ops.find(' ' + node.op + ' ') != std::string_view::npos;
}

/// Whether it gives labels, and then scores.
inline bool is_classifier(const Node& node) {
  return is_among(node, " ai.onnx.ml.LinearClassifier ai.onnx.ml.SVMClassifier ");
}

/// The number in `TensorProto.DataType` of the type that its attributes give its result, or 0.
inline std::int64_t stated_result(const Node& node) { return node.integer("#result type", 0); }

/// The same for an input, if its dtype does not tell it. hidden_types.hpp says which those are.
inline std::int64_t hidden_input(const Node& node, std::size_t input) {
  return node.integer("#type" + std::to_string(input), 0);
}

/// The file's type for an input, if that is one of the narrow integer types. int4 and int2 count as int8.
std::optional<ElementType> narrow_input(const Node& node, std::size_t input);

}  // namespace tapegrad::importer::onnx
