#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/tasks.hpp"

namespace tapegrad::kernel {

/// The products of the matrices of `a[..., m, k]` and `b[..., k, n]`, whose leading axes broadcast, plus `bias[n]` if
/// that is defined.
Tensor gemm(std::string_view op, const Tensor& a, const Tensor& b, const Tensor& bias = {});

/// Adds the product of the matrices `a` and `b` to the contiguous `total`, which has as many elements in any shape.
void add_product(const Tensor& total, const Tensor& a, const Tensor& b);

/// Runs a task whose results are contiguous. A long inner dimension is summed in stretches, so that it does not drift.
void multiply(std::string_view op, const GemmTask& task, Device device);

}  // namespace tapegrad::kernel
