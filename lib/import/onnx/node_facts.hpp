// What the parser tells a handler about its node. These are attributes under names that no op has, so that nodes which
// differ in them are not merged. An attribute that names an element type, such as Cast's `to`, is an `ElementType`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

/// The version of its domain's operator set that the node was written for.
inline std::int64_t opset_of(const Node& node) { return node.integer("#opset"); }

/// How many outputs it lists, counting those with no name. A handler must give at least as many.
inline std::size_t output_count(const Node& node) { return static_cast<std::size_t>(node.integer("#outputs")); }

/// The file's type for an input, if that is one of the narrow integer types.
inline std::optional<ElementType> narrow_input(const Node& node, std::size_t input) {
  const std::string name = "#type" + std::to_string(input);
  return node.has(name) ? std::optional(node.element_type(name)) : std::nullopt;
}

}  // namespace tapegrad::importer::onnx
