// Checks of a derivative at one point, by every route that the engine has to it.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "catch.hpp"

namespace tapegrad::testing {

using Unary = std::function<Tensor(const Tensor&)>;

/// The gradient of `sum(f(x))`, from one forward pass for each element.
inline Tensor forward_gradient(const Unary& f, const Tensor& x) {
  std::vector<Tensor> slopes{zeros({0}, x.dtype())};
  for (std::int64_t i = 0; i < x.size(); ++i) {
    const Tensor direction = reshape(one_hot(tensor(i), x.size(), x.dtype()), x.shape());
    slopes.push_back(reshape(cast(sum(jvp(f, x, direction).derivative), x.dtype()), {1}));
  }
  return reshape(concatenate(slopes), x.shape());
}

/// Checks the gradient of `sum(f(x))`.
inline void check_gradient(const Unary& f, const Tensor& x, const std::vector<double>& expected,
                           double tolerance = 1e-12) {
  for (const bool fused : {true, false}) {
    std::optional<GradientTape> listener;
    if (!fused) listener.emplace();
    for (const bool reverse : {true, false}) {
      INFO((reverse ? "reverse" : "forward") << " mode, " << (fused ? "fused" : "composite") << ", at " << x);
      check_values(reverse ? grad(f)(x) : forward_gradient(f, x), expected, tolerance);
    }
  }
}

/// Checks the diagonal of the Hessian of `sum(f(x))`, in each of the four orders of modes.
inline void check_second_derivative(const Unary& f, const Tensor& x, const std::vector<double>& expected,
                                    double tolerance = 1e-12) {
  const auto by = [](bool reverse, const Unary& g, const Tensor& at) {
    return reshape(reverse ? grad(g)(at) : forward_gradient(g, at), {at.size()});
  };
  for (const bool outer : {true, false}) {
    for (const bool inner : {true, false}) {
      INFO((outer ? "reverse" : "forward") << " over " << (inner ? "reverse" : "forward") << ", at " << x);
      std::vector<double> diagonal;
      for (std::int64_t i = 0; i < x.size(); ++i) {
        const Unary slope = [&](const Tensor& at) { return slice(by(inner, f, at), i); };
        diagonal.push_back(slice(by(outer, slope, x), i).item<double>());
      }
      check_values(tensor(diagonal), expected, tolerance);
    }
  }
}

}  // namespace tapegrad::testing
