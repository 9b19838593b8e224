#pragma once

#include <cstdint>

#include <tapegrad/core/dtype.hpp>

namespace tapegrad::kernel {

/// How `[outer, count, inner]` values lie in an `[outer, length, inner]` table. Both are contiguous. Positions are
/// contiguous int64 in [0, length): one for each of `count`, or with `per_element`, one for each value.
struct Picking {
  std::int64_t outer, length, count, inner;
  bool per_element = false;

  std::int64_t size() const { return outer * count * inner; }
};

struct GatherTask {
  DType dtype;
  Picking picking;
  const std::int64_t* positions;
  const void* table;
  void* values;
};

/// How a value is combined with the element at its position. `max` and `min` keep a NaN, and only `replace` takes
/// booleans.
enum class Combine : std::uint8_t { replace, add, max, min };

/// Values with the same position are applied in their order.
struct ScatterTask {
  Combine combine;
  DType dtype;
  Picking picking;
  const std::int64_t* positions;
  const void* values;
  void* table;

  /// Whether one element could get so many values that adding them one by one in float32 would lose accuracy. They are
  /// then summed in float64, starting from -0, and that sum is added to the element.
  bool sums_in_float64() const { return combine == Combine::add && dtype == float32 && picking.count > 64; }
};

}  // namespace tapegrad::kernel
