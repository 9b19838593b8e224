// Following int8, int16, uint16, uint32 and uint64 through a graph. They are computed in other dtypes, so a value does
// not tell that it is one of them.
#pragma once

#include <optional>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

/// `type`, if it is one of them.
std::optional<ElementType> if_narrow(ElementType type);

/// The narrow type of the first output of a standard op, where those of its inputs are noted in `node`.
std::optional<ElementType> narrow_output(const Node& node);

}  // namespace tapegrad::importer::onnx
