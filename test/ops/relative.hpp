// Checks of numbers that are far from 1.
#pragma once

#include <cmath>
#include <vector>

#include "catch.hpp"
#include "ops/edges.hpp"

namespace tapegrad::testing {

/// Checks each element to `tolerance` times its own expected magnitude.
inline void check_digits(const Tensor& actual, const std::vector<double>& expected, double tolerance = 1e-5) {
  const std::vector<double> values = actual.to_vector<double>();
  REQUIRE(values.size() == expected.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    INFO("element " << i << " is " << values[i] << ", not " << expected[i]);
    CHECK(std::abs(values[i] - expected[i]) <= tolerance * std::abs(expected[i]));
  }
}

/// The same for a tensor whose elements should all be equal.
inline void check_all_digits(const Tensor& actual, double expected, double tolerance = 1e-5) {
  check_digits(stack({min(actual), max(actual)}), {expected, expected}, tolerance);
}

/// The same for the gradient of `sum(f(x))`: fused, composed of other ops, and in forward mode.
inline void check_gradient_digits(const Unary& f, const Tensor& x, const std::vector<double>& expected,
                                  double tolerance = 1e-5) {
  check_digits(grad(f)(x), expected, tolerance);
  check_digits(forward_gradient(f, x), expected, tolerance);
  const GradientTape listener;
  check_digits(grad(f)(x), expected, tolerance);
}

}  // namespace tapegrad::testing
