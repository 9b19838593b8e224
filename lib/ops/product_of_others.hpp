#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// At each element of floating `x`, the product of the others along `axis`, counted from 0. It never divides, and a
/// zero absorbs an infinity or NaN.
Tensor product_of_others(const Tensor& x, int axis);

}  // namespace tapegrad::detail
