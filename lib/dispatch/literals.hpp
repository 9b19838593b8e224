// A tape keeps the numbers that ops are given, and a loop gives the same few again and again. So while a thread has
// recorders, it makes one tensor for each.
#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// `number` as a tensor of rank 0 on the host, in a floating `dtype`.
Tensor literal(std::string_view op, double number, DType dtype);

/// For a thread whose last recorder has ended.
void forget_literals() noexcept;

}  // namespace tapegrad::detail
