// What Cast does, for other ops that are told the type of their result.
#pragma once

#include <tapegrad/ops/conversion.hpp>

#include "import/graph/element_type.hpp"

namespace tapegrad::importer::onnx {

/// `cast`, unless `x` has that dtype already.
inline Tensor in_dtype(const Tensor& x, DType dtype) { return x.dtype() == dtype ? x : cast(x, dtype); }

/// `narrow` is the file's type for `x`, if its dtype does not tell it.
Tensor cast_to(ElementType to, Tensor x, ElementType narrow = ElementType::other);

}  // namespace tapegrad::importer::onnx
