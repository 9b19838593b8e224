// Running sums and products along an axis, and the differences that undo a sum.
#pragma once

#include <cstdint>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

struct CumulativeOptions {
  /// Leaves each element out of its own result, so that the first result is 0 for a sum and 1 for a product.
  bool exclusive = false;
  /// Runs from the end of the axis to its start.
  bool reverse = false;
};

/// The running sum along `axis`. That of integers or booleans is int64.
TAPEGRAD_API Tensor cumsum(const Tensor& x, Axis axis, CumulativeOptions options = {});

/// The running product along `axis`. That of integers or booleans is int64.
TAPEGRAD_API Tensor cumprod(const Tensor& x, Axis axis, CumulativeOptions options = {});

struct DiffOptions {
  /// The axis along which neighbours lie.
  Axis axis = -1;
  /// How many times the difference is taken.
  std::int64_t n = 1;
  /// If defined, these are joined to `x` along the axis first.
  Tensor prepend = {};
  Tensor append = {};
};

/// Each element minus the one before it, which shortens the axis by one. Of booleans, whether the two differ.
TAPEGRAD_API Tensor diff(const Tensor& x, const DiffOptions& options = {});

}  // namespace tapegrad
