// From logits along an axis to probabilities. A logit of -inf has the probability 0.
#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

namespace detail {
// Objects, because a function with a default argument cannot be passed as a unary callable.
struct TAPEGRAD_API SoftmaxFunction {
  Tensor operator()(const Tensor& x, Axis axis = -1) const;
};
struct TAPEGRAD_API LogSoftmaxFunction {
  Tensor operator()(const Tensor& x, Axis axis = -1) const;
};
struct TAPEGRAD_API SparsemaxFunction {
  Tensor operator()(const Tensor& x, Axis axis = -1) const;
};
}  // namespace detail

/// `softmax(x, axis = -1)`: `exp(x)`, scaled to sum to 1 along `axis`, without overflow.
inline constexpr detail::SoftmaxFunction softmax;

/// `log_softmax(x, axis = -1)`: the logarithm of `softmax(x, axis)`, finite even where that rounds to 0.
inline constexpr detail::LogSoftmaxFunction log_softmax;

/// `sparsemax(x, axis = -1)`: the probabilities along `axis` that are nearest to `x`, of which many may be exactly 0.
inline constexpr detail::SparsemaxFunction sparsemax;

}  // namespace tapegrad
