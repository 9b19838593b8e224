#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

namespace detail {
// An object, because a function with a default argument cannot be passed as a unary callable.
struct TAPEGRAD_API SoftmaxFunction {
  Tensor operator()(const Tensor& x, Axis axis = -1) const;
};
}  // namespace detail

/// `softmax(x, axis = -1)`: `exp(x)`, scaled to sum to 1 along `axis`, without overflow.
inline constexpr detail::SoftmaxFunction softmax;

}  // namespace tapegrad
