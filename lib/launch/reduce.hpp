#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"
#include "device/tasks.hpp"

namespace tapegrad::kernel {

/// Reduces `x` over `axes` in its own dtype. Over no elements a product is 1 and anything else 0. An argmax or argmin
/// needs axes that are neighbours.
Tensor reduce(std::string_view op, Reduction reduction, const Tensor& x, detail::AxisSet axes, bool keep_axes);

/// The int64 sums of `x` read as `terms`, which is int64, or boolean to count what is not zero.
Tensor sum_as_integers(std::string_view op, const Tensor& x, DType terms, detail::AxisSet axes, bool keep_axes);

}  // namespace tapegrad::kernel
