// Reading and writing the elements that a tensor of positions names.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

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

/// What a value does to the element that it lands on. `max` and `min` keep a NaN, and only `replace` takes booleans.
enum class Combine : std::uint8_t { replace, add, max, min };

/// Values that land on one element do so in their own order.
struct ScatterTask {
  Combine combine;
  DType dtype;
  Picking picking;
  const std::int64_t* positions;
  const void* values;
  void* table;

  /// Whether an element's values could be so many that adding them to it one by one would drift. They are then summed
  /// in float64, from -0, and the element takes that sum.
  bool sums_in_float64() const { return combine == Combine::add && dtype == float32 && picking.count > 64; }
};

/// The values that `positions` name in `table`, which may have any layout, as a tensor of `shape`.
Tensor gather(std::string_view op, const Tensor& table, const Tensor& positions, const Picking& picking,
              const Shape& shape);

/// Combines `values` into `table`, in place. All three tensors are contiguous, and only a sum allocates on the host.
void scatter_into(const Tensor& table, const Tensor& positions, const Tensor& values, const Picking& picking,
                  Combine combine);

}  // namespace tapegrad::kernel
