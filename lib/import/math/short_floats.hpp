// Casts to a floating type that is computed in a wider dtype. As in any floating cast, the slope is 1.
#pragma once

#include <tapegrad/core/tensor.hpp>

#include "import/graph/element_type.hpp"

namespace tapegrad::importer {

constexpr bool is_half(ElementType type) { return type == ElementType::float16 || type == ElementType::bfloat16; }

/// The nearest values of float16 or bfloat16, in the floating dtype of `x`.
Tensor rounded_to(ElementType type, const Tensor& x);

/// `x` without the low bits of its mantissa that the floating `type` lacks. Its range is not narrowed.
Tensor truncated_to(ElementType type, const Tensor& x);

}  // namespace tapegrad::importer
