// Rounding to whole numbers, in the dtype of the argument. Integers stay as they are, and every slope is 0.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// The greatest whole number that is not above `x`.
TAPEGRAD_API Tensor floor(Tensor x);

/// The least whole number that is not below `x`.
TAPEGRAD_API Tensor ceil(Tensor x);

/// `x` without its fraction.
TAPEGRAD_API Tensor trunc(Tensor x);

/// The nearest whole number, and the even one at a tie.
TAPEGRAD_API Tensor round(Tensor x);

}  // namespace tapegrad
