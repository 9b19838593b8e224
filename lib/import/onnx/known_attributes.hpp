// The attributes that each built-in op may have. Any other could change its meaning, so it must not be ignored.
#pragma once

#include "import/onnx/attribute_values.hpp"

namespace tapegrad::importer::onnx {

/// Calls `unsupported` if `node` has one of `settings` that is unknown in its opset, or a flag that is not 0 or 1.
void check_attributes(const Node& node, const Settings& settings);

}  // namespace tapegrad::importer::onnx
