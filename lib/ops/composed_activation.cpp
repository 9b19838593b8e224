// The activations that have no kernel of their own. Each condition is written so that NaN stays NaN.
#include <cmath>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad {
namespace {

using detail::check_floating;

void check_not_negative(std::string_view op, std::string_view role, double value) {
  if (!(value >= 0)) detail::fail<ValueError>(op, role, " must be 0 or more, not ", value, ".");
}

}  // namespace

Tensor log_sigmoid(Tensor x) {
  check_floating("log_sigmoid", x);
  return -softplus(-x);
}

Tensor mish(Tensor x) {
  check_floating("mish", x);
  // It is exactly straight long before these bounds, beyond which an infinity would meet a zero.
  constexpr double far = 1e4;
  const Tensor near = clip(x, -far, far);
  return where(x > far, x, near * tanh(softplus(near)));
}

Tensor selu(Tensor x) {
  check_floating("selu", x);
  constexpr double scale = 1.0507009873554805;
  constexpr double alpha = 1.6732632423543772;
  return scale * elu(x, alpha);
}

Tensor hard_sigmoid(Tensor x) {
  check_floating("hard_sigmoid", x);
  return relu6(x + 3) / 6;
}

Tensor hard_silu(Tensor x) {
  check_floating("hard_silu", x);
  return absorbing_multiply(x, hard_sigmoid(x));
}

Tensor hard_tanh(Tensor x) {
  check_floating("hard_tanh", x);
  return clip(x, -1, 1);
}

Tensor softsign(Tensor x) {
  check_floating("softsign", x);
  // Away from 0 the quotient would be NaN at infinity, and its derivative would cancel.
  const Tensor magnitude = x * sign(stop_gradient(x));  // abs, without its kink
  const Tensor gap = 1 / (1 + magnitude);
  return where(magnitude > 1, sign(x) * (1 - gap), x * gap);
}

Tensor sparse_plus(Tensor x) {
  check_floating("sparse_plus", x);
  return where(x >= 1, x, square(relu(x + 1)) / 4);
}

Tensor sparse_sigmoid(Tensor x) {
  check_floating("sparse_sigmoid", x);
  return where(x >= 1, 1, relu(x + 1) / 2);
}

Tensor tanh_shrink(Tensor x) {
  check_floating("tanh_shrink", x);
  // Near 0 the difference cancels. By Lambert's continued fraction, tanh(x) is x / (1 + fraction).
  const Tensor near = clip(x, -0.5, 0.5);
  const Tensor squared = square(near);
  Tensor fraction = squared / 17;
  for (int odd = 15; odd >= 3; odd -= 2) fraction = squared / (odd + std::move(fraction));
  return where(abs(x) < 0.5, near * fraction / (1 + fraction), x - tanh(x));
}

Tensor threshold(const Tensor& x, double limit, double value) {
  check_floating("threshold", x);
  return where(x <= limit, value, x);
}

Tensor detail::CeluFunction::operator()(const Tensor& x, double alpha) const {
  check_floating("celu", x);
  if (alpha == 0)
    fail<ValueError>("celu", "alpha must not be 0, since x is divided by it. Use relu, which is the limit.");
  return where(x > 0, x, alpha * expm1(x / alpha));
}

Tensor detail::HardShrinkFunction::operator()(const Tensor& x, double threshold) const {
  check_floating("hard_shrink", x);
  check_not_negative("hard_shrink", "the threshold", threshold);
  return where(abs(x) <= threshold, 0, x);
}

Tensor detail::SoftShrinkFunction::operator()(const Tensor& x, double threshold) const {
  check_floating("soft_shrink", x);
  check_not_negative("soft_shrink", "the threshold", threshold);
  return x - clip(x, -threshold, threshold);
}

Tensor detail::SquareplusFunction::operator()(const Tensor& x, double b) const {
  check_floating("squareplus", x);
  check_not_negative("squareplus", "b", b);
  const Tensor half = x / 2;
  const Tensor root = hypot(half, std::sqrt(b) / 2);
  // Below 0 the sum cancels, and the same value as a quotient does not.
  return where(x < 0, b / 4 / (root - half), root + half);
}

Tensor detail::GluFunction::operator()(const Tensor& x, Axis axis) const {
  check_floating("glu", x);
  const int along = checked_axis("glu", x, axis);
  const std::int64_t length = x.shape()[along];
  if (length % 2 != 0) {
    fail<ShapeError>("glu", "axis ", axis.value(), " of ", x, " is split in halves, so its length must be even, not ",
                     length, ".");
  }
  const std::int64_t half = length / 2;
  return slice_axis(x, along, range(0, half)) * sigmoid(slice_axis(x, along, range(half, length)));
}

}  // namespace tapegrad
