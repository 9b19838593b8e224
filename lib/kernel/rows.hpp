#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "kernel/tasks.hpp"

namespace tapegrad::kernel {

/// Applies `function` along `axis` of one floating tensor, or of two of one shape.
Tensor map_rows(std::string_view op, RowFunction function, int axis, const Tensor& first, const Tensor& second = {});

}  // namespace tapegrad::kernel
