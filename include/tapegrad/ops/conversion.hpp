// Ops that hand on the same elements in another role.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// `x` in another dtype. Floating values go to integers by truncating and saturating, with NaN as 0; integers wrap;
/// whatever is not zero is true. Derivatives flow between floating dtypes only.
TAPEGRAD_API Tensor cast(const Tensor& x, DType dtype);

/// The value of `x`, as a constant through which no derivative flows.
TAPEGRAD_API Tensor stop_gradient(const Tensor& x);

/// The value of `x` under a fresh identity, so that it can be a source apart from `x`.
TAPEGRAD_API Tensor identity(const Tensor& x);

}  // namespace tapegrad
