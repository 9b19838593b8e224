// Sorting along an axis, in any dtype. Equal elements keep their order, and NaN comes last in either direction.
#pragma once

#include <cstdint>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

struct SortOptions {
  Axis axis = -1;
  bool descending = false;
};

/// The elements in order. Each takes its gradient from the place that it moves to.
TAPEGRAD_API Tensor sort(const Tensor& x, SortOptions options = {});
inline Tensor sort(const Tensor& x, Axis axis) { return sort(x, SortOptions{.axis = axis}); }

/// The int64 indices with which `take_along_axis` sorts `x`.
TAPEGRAD_API Tensor argsort(const Tensor& x, SortOptions options = {});
inline Tensor argsort(const Tensor& x, Axis axis) { return argsort(x, SortOptions{.axis = axis}); }

struct TopKOptions {
  Axis axis = -1;
  /// If false, the smallest elements are taken, in rising order.
  bool largest = true;
};

struct TopK {
  Tensor values;
  /// Where the values were along the axis, as int64.
  Tensor indices;
};

/// The `k` largest elements, in falling order. A tie goes to the lower index.
TAPEGRAD_API TopK top_k(const Tensor& x, std::int64_t k, TopKOptions options = {});

}  // namespace tapegrad
