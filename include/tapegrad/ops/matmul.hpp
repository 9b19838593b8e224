#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// The matrix product over the last two axes, broadcasting the others. A vector is a row on the left and a column on
/// the right, and its axis is dropped from the result.
TAPEGRAD_API Tensor matmul(const Tensor& a, const Tensor& b);

/// `matmul(x, weights) + bias` in one step, for floating `x[..., inputs]`, `weights[inputs, outputs]` and
/// `bias[outputs]`.
TAPEGRAD_API Tensor linear(const Tensor& x, const Tensor& weights, const Tensor& bias);

}  // namespace tapegrad
