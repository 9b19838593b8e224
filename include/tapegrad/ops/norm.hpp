// Norms of floating tensors, and clipping by them. Nothing overflows or underflows on the way to a result that fits.
#pragma once

#include <concepts>
#include <vector>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/detail/named_only.hpp>
#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad {

struct NormOptions {
  detail::NamedOnly named_only = {};
  /// The p of `sum(|x|^p)^(1/p)`. Infinity picks the largest magnitude, minus infinity the least, and 0 counts
  /// nonzeros.
  double order = 2;
  /// The elements along these axes form one vector, so order 2 over two axes is the Frobenius norm.
  Axes axes = Axes::all();
  /// Whether those axes stay, with length 1.
  bool keepdims = false;
};

/// The vector norm. Where it is 0, so is its gradient, and its curvature is infinite.
TAPEGRAD_API Tensor norm(const Tensor& x, const NormOptions& options = {});
inline Tensor norm(const Tensor& x, KeepDims keep) { return norm(x, {.keepdims = keep}); }

struct ClipByNormOptions {
  /// The elements along these axes form one vector.
  Axes axes = Axes::all();
};

/// `x`, with each vector whose Euclidean norm is over `max_norm` scaled down to that norm.
TAPEGRAD_API Tensor clip_by_norm(const Tensor& x, double max_norm, const ClipByNormOptions& options = {});

/// The Euclidean norm of all the elements of the defined `tensors`. It is float64 if any of them is, or else float32.
TAPEGRAD_API Tensor global_norm(const std::vector<Tensor>& tensors);
template <std::same_as<Variable> Item>
Tensor global_norm(const std::vector<Item>& variables) {
  return global_norm(std::vector<Tensor>(variables.begin(), variables.end()));
}

/// What `clip_by_global_norm` gives.
struct ClipByGlobalNormResult {
  std::vector<Tensor> tensors;
  /// The global norm from before clipping.
  Tensor norm;
};

/// Scales `tensors` by one factor, so that their global norm is at most `max_norm`. Undefined ones stay undefined. If
/// the norm is not finite, every element becomes NaN.
TAPEGRAD_API ClipByGlobalNormResult clip_by_global_norm(const std::vector<Tensor>& tensors, double max_norm);

}  // namespace tapegrad
