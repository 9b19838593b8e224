// What Cast does, for other ops that are told the type of their result.
#pragma once

#include <tapegrad/core/tensor.hpp>

#include "import/graph/element_type.hpp"

namespace tapegrad::importer::onnx {

/// `narrow` is the file's type for `x`, if its dtype does not tell it.
Tensor cast_to(ElementType to, Tensor x, ElementType narrow = ElementType::other);

}  // namespace tapegrad::importer::onnx
