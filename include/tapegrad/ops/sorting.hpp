// Sorting along an axis, in any dtype. Equal elements keep their order, and NaN comes last in either direction.
#pragma once

#include <cstdint>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/detail/named_only.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

struct SortOptions {
  detail::NamedOnly named_only = {};
  /// The axis along which elements are compared.
  Axis axis = -1;
  /// Whether the largest comes first.
  bool descending = false;
};

/// The elements in order. Each takes its gradient from the place that it moves to.
TAPEGRAD_API Tensor sort(const Tensor& x, SortOptions options = {});
inline Tensor sort(const Tensor& x, Axis axis) { return sort(x, SortOptions{.axis = axis}); }

/// The int64 indices with which `take_along_axis` sorts `x`.
TAPEGRAD_API Tensor argsort(const Tensor& x, SortOptions options = {});
inline Tensor argsort(const Tensor& x, Axis axis) { return argsort(x, SortOptions{.axis = axis}); }

struct TopKOptions {
  detail::NamedOnly named_only = {};
  /// The axis along which elements are compared.
  Axis axis = -1;
  /// If false, the smallest elements are taken, in rising order.
  bool largest = true;
};

/// What `top_k` gives.
struct TopKResult {
  Tensor values;
  /// Where the values were along the axis, as int64.
  Tensor indices;
};

/// The `k` largest elements, in falling order. A tie goes to the lower index.
TAPEGRAD_API TopKResult top_k(const Tensor& x, std::int64_t k, TopKOptions options = {});
inline TopKResult top_k(const Tensor& x, std::int64_t k, Axis axis) { return top_k(x, k, TopKOptions{.axis = axis}); }

}  // namespace tapegrad
