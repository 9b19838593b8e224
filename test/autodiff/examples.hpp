// What the tests of vmap and of batched passes share.
#pragma once

#include "catch.hpp"

namespace tapegrad::testing {

using T = const Tensor&;
using Tensors = std::vector<Tensor>;

inline Tensor rows() { return tensor({{1.0, 2.0}, {3.0, 4.0}, {5.0, 6.0}}); }
inline Tensor flatten_all(T x) { return reshape(x, {x.size()}); }

/// What `vmap(f)` must equal.
inline auto looped(const auto& f) {
  return [f](T x) {
    Tensors parts = unstack(x);
    for (Tensor& part : parts) part = f(part);
    return stack(parts);
  };
}

inline void check_close(T actual, T expected, double tolerance = 1e-11) {
  CHECK(actual.shape() == expected.shape());
  check_values(actual, expected.to_vector<double>(), tolerance);
}

/// The Jacobian of `f` from one ordinary gradient for each element of its result.
inline Tensor row_by_row(const auto& f, T x) {
  const Tensor y = f(x);
  Tensors parts;
  for (const Tensor& unit : unstack(eye(y.size(), y.dtype())))
    parts.push_back(vjp(f, x, reshape(unit, y.shape())).derivative);
  Shape shape = y.shape();
  for (const std::int64_t length : x.shape()) shape.push_back(length);
  return reshape(stack(parts), shape);
}

}  // namespace tapegrad::testing
