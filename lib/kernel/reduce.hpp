#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"
#include "kernel/tasks.hpp"

namespace tapegrad::kernel {

/// Reduces `x` over `axes` in its own dtype. Only a sum or a product may be over no elements, and an argmax or argmin
/// needs axes that are neighbours.
Tensor reduce(std::string_view op, Reduction reduction, const Tensor& x, detail::AxisSet axes, bool keep_axes);

}  // namespace tapegrad::kernel
