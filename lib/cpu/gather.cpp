#include "device/gather.hpp"

#include <algorithm>

#include "core/dtypes.hpp"
#include "cpu/drivers.hpp"
#include "cpu/parallel.hpp"

namespace tapegrad::cpu {
namespace {

// Fills rows [first, last) of the values, which are seen as `[outer * count, inner]`.
template <class T>
void gather_rows(const kernel::GatherTask& task, std::int64_t first, std::int64_t last) {
  const auto [outer, length, count, inner, per_element] = task.picking;
  for (std::int64_t block = first / count; block * count < last; ++block) {
    const T* table = static_cast<const T*>(task.table) + block * length * inner;
    T* values = static_cast<T*>(task.values) + block * count * inner;
    const std::int64_t* positions = task.positions + (per_element ? block * count * inner : 0);
    const std::int64_t start = std::max<std::int64_t>(first - block * count, 0);
    const std::int64_t stop = std::min(last - block * count, count);
    if (inner == 1) {
      // Prefetch the next row: much of it will be read, in an order that the processor cannot predict.
      if (block + 1 < outer && 8 * count >= length && length <= 1 << 14) {
        for (std::int64_t i = 0; i < length; i += 64 / std::int64_t{sizeof(T)}) __builtin_prefetch(table + length + i);
      }
      for (std::int64_t i = start; i < stop; ++i) values[i] = table[positions[i]];
    } else if (per_element) {
      for (std::int64_t i = start * inner; i < stop * inner; i += inner) {
        for (std::int64_t j = 0; j < inner; ++j) values[i + j] = table[positions[i + j] * inner + j];
      }
    } else {
      for (std::int64_t i = start; i < stop; ++i) std::copy_n(table + positions[i] * inner, inner, values + i * inner);
    }
  }
}

}  // namespace

void gather(const kernel::GatherTask& task) {
  const kernel::Picking& picking = task.picking;
  const auto rows = detail::with_element_type(task.dtype, []<class T>(T) { return &gather_rows<T>; });
  parallel_for(picking.outer * picking.count, picking.per_element ? 4 * picking.inner : 4 + picking.inner,
               [&](std::int64_t first, std::int64_t last) { rows(task, first, last); });
}

}  // namespace tapegrad::cpu
