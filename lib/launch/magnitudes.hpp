// The extremes of a floating tensor, on the host. Each is NaN if an element is. Asking waits for a GPU. Under
// vmap they are those of the whole batch.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// Infinity if `x` is empty.
double least(const Tensor& x);
double least_magnitude(const Tensor& x);

/// Minus infinity, or 0, if `x` is empty.
double greatest(const Tensor& x);
double greatest_magnitude(const Tensor& x);

bool all_finite(const Tensor& x);

}  // namespace tapegrad::kernel
