// Running sums, products and recurrences along an axis.
#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/scan.hpp"

namespace tapegrad::kernel {

/// The way that a scan goes.
struct Sweep {
  int axis;
  bool exclusive;  // an output is the running value from before its element
  bool reverse;

  Sweep transposed() const { return {axis, exclusive, !reverse}; }
  /// The same once a new axis has been put in front.
  Sweep shifted() const { return {axis + 1, exclusive, reverse}; }
};

/// Scans floating or int64 `x`. A recurrence has `factors` of the same shape and dtype.
Tensor scan(std::string_view op, Scan kind, Sweep sweep, const Tensor& x, const Tensor& factors = {});

}  // namespace tapegrad::kernel
