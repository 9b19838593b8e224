// The special functions in the vocabulary of functors, for single numbers.
#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <numbers>

#include "device/formulas/portable.hpp"

namespace tapegrad::kernel {

/// The standard normal distribution at a point.
template <class V>
struct NormalAt {
  V below;
  V density;
};

inline constexpr double normal_peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

template <std::floating_point T>
TAPEGRAD_PORTABLE NormalAt<T> normal_at(T x) {
  return {std::erfc(x / -std::numbers::sqrt2_v<T>) / 2, T(normal_peak) * std::exp(-x * x / 2)};
}

TAPEGRAD_PORTABLE inline double log_gamma(double x) {
#if defined(__CUDA_ARCH__)
  return std::lgamma(x);
#else
  // std::lgamma writes this to a global, which threads would race for.
  int sign = 0;
  return ::lgamma_r(x, &sign);
#endif
}

/// `n! / x^(n + 1)`, in steps that stay in range when the result does.
TAPEGRAD_PORTABLE inline double factorial_over_power(int n, double x) {
  double product = 1 / x;
  for (int factor = 1; factor <= n; ++factor) product *= factor / x;
  return product;
}

/// The sum of `n! / (x + k)^(n + 1)` over k from 0 up, for positive `x`. For n = 0 it is `-digamma(x)`, which differs
/// from the sum by a constant that diverges.
[[gnu::always_inline]] TAPEGRAD_PORTABLE inline double pole_sum(int n, double x) {
  // The Bernoulli numbers B(2k) over (2k)!, for the Euler-Maclaurin formula.
  constexpr std::array weights{
      1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000, 1.0 / 74724249600};
  double near = 0;
  while (x < 2 * n + 16) {
    near += factorial_over_power(n, x);
    x += 1;
  }
  const double first = factorial_over_power(n, x);
  double corrections = 0;
  double derivative = first * (n + 1) / x;
  double order = n + 1;
  for (const double weight : weights) {
    corrections += weight * derivative;
    derivative *= (order + 1) * (order + 2) / (x * x);
    order += 2;
  }
  const double integral = n == 0 ? -std::log(x) : factorial_over_power(n - 1, x);
  return near + (integral + (first / 2 + corrections));
}

[[gnu::always_inline]] TAPEGRAD_PORTABLE inline double polygamma_of(int n, double x) {
  const double sign = n % 2 == 0 ? -1 : 1;
  if (x == 0) return sign * factorial_over_power(n, x);
  if (!(x < 0)) return sign * pole_sum(n, x);
  if (x == std::floor(x)) return n % 2 == 1 && std::isfinite(x) ? HUGE_VAL : NAN;
  // The reflection formula: the sum over all integer offsets from `x`, taken in two directions, minus the terms that do
  // not belong.
  const double all = sign * pole_sum(n, x - std::floor(x)) + pole_sum(n, std::ceil(x) - x);
  return all - pole_sum(n, 1 - x);
}

}  // namespace tapegrad::kernel
