// Running sums, products and recurrences along an axis.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// How an element `x` changes the running value `s`. In an absorbing product, zero times anything is zero.
enum class Scan : std::uint8_t {
  sum,                // s + x, from 0
  product,            // s * x, from 1
  absorbing_product,  // the same, absorbing
  recurrence,         // s * factor + x, absorbing, from 0
};

/// The way that a scan goes.
struct Sweep {
  int axis;
  bool exclusive;  // an output is the running value from before its element
  bool reverse;

  Sweep transposed() const { return {axis, exclusive, !reverse}; }
};

/// Scans the middle axis of contiguous `[outer, length, inner]` arrays, which are floating or int64. The running value
/// of float32 elements is a float64.
struct ScanTask {
  Scan scan;
  DType dtype;
  bool exclusive, reverse;
  const void* input;
  const void* factors;
  void* output;
  std::int64_t outer, length, inner;
};

/// Scans floating or int64 `x`. A recurrence has `factors` of the same shape and dtype.
Tensor scan(std::string_view op, Scan kind, Sweep sweep, const Tensor& x, const Tensor& factors = {});

}  // namespace tapegrad::kernel
