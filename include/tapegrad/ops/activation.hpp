// Activation functions, with Keras's formulas and defaults. All but `relu` take floating tensors only.
#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// `1 / (1 + exp(-x))`.
TAPEGRAD_API Tensor sigmoid(Tensor x);

/// `maximum(x, 0)`, with a slope of 0 at 0.
TAPEGRAD_API Tensor relu(Tensor x);

/// `log(1 + exp(x))`, without overflow.
TAPEGRAD_API Tensor softplus(Tensor x);

/// `x * sigmoid(x)`, also known as swish.
TAPEGRAD_API Tensor silu(Tensor x);

/// `log(sigmoid(x))`, without underflow.
TAPEGRAD_API Tensor log_sigmoid(Tensor x);

/// `x * tanh(softplus(x))`.
TAPEGRAD_API Tensor mish(Tensor x);

/// `elu` with the scale and alpha that keep activations at mean 0 and variance 1.
TAPEGRAD_API Tensor selu(Tensor x);

/// `clip(x, 0, 6)`, with a slope of 0 at 0 and at 6.
TAPEGRAD_API Tensor relu6(Tensor x);

/// `relu6(x + 3) / 6`.
TAPEGRAD_API Tensor hard_sigmoid(Tensor x);

/// `x * hard_sigmoid(x)`, also known as hard swish.
TAPEGRAD_API Tensor hard_silu(Tensor x);

/// `clip(x, -1, 1)`.
TAPEGRAD_API Tensor hard_tanh(Tensor x);

/// `x / (1 + abs(x))`.
TAPEGRAD_API Tensor softsign(Tensor x);

/// 0 up to -1, `x` from 1 on, and `square(x + 1) / 4` between.
TAPEGRAD_API Tensor sparse_plus(Tensor x);

/// 0 up to -1, 1 from 1 on, and `(x + 1) / 2` between.
TAPEGRAD_API Tensor sparse_sigmoid(Tensor x);

/// `x - tanh(x)`.
TAPEGRAD_API Tensor tanh_shrink(Tensor x);

/// `x` where it is above `limit`, and `value` elsewhere.
TAPEGRAD_API Tensor threshold(const Tensor& x, double limit, double value);

struct GeluOptions {
  /// Whether to use `x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * pow(x, 3)))) / 2` instead.
  bool approximate = false;
};

namespace detail {
// Objects, because a function with a default argument cannot be passed as a unary callable.
struct TAPEGRAD_API GeluFunction {
  Tensor operator()(Tensor x, GeluOptions options = {}) const;
};
struct TAPEGRAD_API EluFunction {
  Tensor operator()(const Tensor& x, double alpha = 1) const;
};
struct TAPEGRAD_API CeluFunction {
  Tensor operator()(const Tensor& x, double alpha = 1) const;
};
struct TAPEGRAD_API LeakyReluFunction {
  Tensor operator()(const Tensor& x, double negative_slope = 0.2) const;
};
struct TAPEGRAD_API HardShrinkFunction {
  Tensor operator()(const Tensor& x, double threshold = 0.5) const;
};
struct TAPEGRAD_API SoftShrinkFunction {
  Tensor operator()(const Tensor& x, double threshold = 0.5) const;
};
struct TAPEGRAD_API SquareplusFunction {
  Tensor operator()(const Tensor& x, double b = 4) const;
};
struct TAPEGRAD_API GluFunction {
  Tensor operator()(const Tensor& x, Axis axis = -1) const;
};
}  // namespace detail

/// `gelu(x, options = {})`: `x` times the probability that a standard normal number is below it.
inline constexpr detail::GeluFunction gelu;

/// `elu(x, alpha = 1)`: `x` above 0, and `alpha * expm1(x)` elsewhere.
inline constexpr detail::EluFunction elu;

/// `celu(x, alpha = 1)`: `x` above 0, and `alpha * expm1(x / alpha)` elsewhere. `alpha` must not be 0.
inline constexpr detail::CeluFunction celu;

/// `leaky_relu(x, negative_slope = 0.2)`: `x` above 0, and `negative_slope * x` elsewhere.
inline constexpr detail::LeakyReluFunction leaky_relu;

/// `hard_shrink(x, threshold = 0.5)`: 0 where `abs(x) <= threshold`, and `x` elsewhere.
inline constexpr detail::HardShrinkFunction hard_shrink;

/// `soft_shrink(x, threshold = 0.5)`: `x` moved towards 0 by `threshold`, and no further than 0.
inline constexpr detail::SoftShrinkFunction soft_shrink;

/// `squareplus(x, b = 4)`: `(x + sqrt(x * x + b)) / 2`, without overflow or cancellation.
inline constexpr detail::SquareplusFunction squareplus;

/// `glu(x, axis = -1)`: the first half of `x` along `axis`, times the sigmoid of the second half.
inline constexpr detail::GluFunction glu;

}  // namespace tapegrad
