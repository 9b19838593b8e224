#pragma once

#include <cstdint>

#include <tapegrad/core/dtype.hpp>

namespace tapegrad::kernel {

/// How an element `x` changes the running value `s`. In an absorbing product, zero times anything is zero.
enum class Scan : std::uint8_t {
  sum,                // s + x, from 0
  product,            // s * x, from 1
  absorbing_product,  // the same, absorbing
  recurrence,         // s * factor + x, absorbing, from 0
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

}  // namespace tapegrad::kernel
