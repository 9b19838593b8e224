// Computing a model in float64, whatever floating types its file has.
#pragma once

#include <optional>
#include <string_view>

#include "import/graph/graph.hpp"

namespace tapegrad::importer {

struct Contents;

/// Turns every shorter floating type in `contents` into float64, and complex64 into complex128. A result that a handler
/// still gives in float32 is converted. The graphs are changed in place, so a parser must not make them as constants.
void convert_to_float64(Contents& contents);

/// The same for the attributes of one op.
void convert_to_float64(Node& node);

/// The dtype of a result that the format defines as float32, whatever the op's inputs are.
DType default_floating(const Node& node);

/// A type attribute as it was before any conversion, for an op whose values depend on it.
ElementType type_in_file(const Node& node, std::string_view attribute, std::optional<ElementType> fallback = {});

}  // namespace tapegrad::importer
