// A tape keeps the numbers that ops are given, and a loop gives the same few again and again. So a thread whose only
// recorder is a tape makes one tensor for each. Other recorders go by when a tensor was made, and need fresh ones.
#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// `number` as a tensor of rank 0 on the host, in a floating `dtype`.
Tensor literal(std::string_view op, double number, DType dtype);

/// For a thread whose last recorder has ended.
void forget_literals() noexcept;

}  // namespace tapegrad::detail
