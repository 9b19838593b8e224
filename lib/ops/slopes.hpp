// What derivative rules share for their awkward points: corners, poles, overflow and the tips of cones.
#pragma once

#include <limits>
#include <utility>

#include "launch/magnitudes.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {

/// `incoming` where `a > b`, or `a >= b`, and 0 elsewhere. Where either is NaN so is the slope.
Tensor pass_if_above(Tensor incoming, const Operand& a, const Operand& b);
Tensor pass_if_at_least(Tensor incoming, const Operand& a, const Operand& b);

/// `x`, with NaN for an infinity. The slope of `log` at a sum that overflowed is unknown, and must not pass for 0.
Tensor unless_infinite(Tensor x);

/// `slope`, which is 0 `at_tip`, but with an infinite derivative by `x` there. A cone has no curvature at its tip.
Tensor with_tip(Tensor slope, const Tensor& at_tip, const Tensor& x);

/// `rsqrt` of what is known to be well above 0, so that no backward pass need look, or wait for a GPU to do so.
Tensor rsqrt_of_positive(Tensor x);

inline Singularity singular_if(bool condition) { return condition ? Singularity::other : Singularity::none; }

inline double largest_finite(DType dtype) {
  return dtype == float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

/// Whether `numerator / x` overflows somewhere.
inline bool has_pole(const Tensor& x, double numerator = 1) {
  return !(numerator / kernel::least_magnitude(x) <= largest_finite(x.dtype()));
}

/// For an op with a slope like `1 / x`, or like `exp(x)`.
Singularity pole_at_zero(const OpCall& call);
Singularity overflows_exponentially(const OpCall& call);

}  // namespace tapegrad::detail
