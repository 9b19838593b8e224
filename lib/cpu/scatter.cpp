// Threads share out the table, never the values, so each element meets its values in their order.
#include "core/dtypes.hpp"
#include "cpu/drivers.hpp"
#include "cpu/parallel.hpp"
#include "kernel/gather.hpp"
#include "kernel/scalar_math.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::Combine;

// Threads that share a block each read all of its positions, which pays only for rows this long.
constexpr std::int64_t long_row = 16;

template <Combine How, class T>
T combined(T held, T value) {
  if constexpr (How == Combine::add) return static_cast<T>(held + value);
  if constexpr (How == Combine::max) return value > held || kernel::is_nan(value) ? value : held;
  if constexpr (How == Combine::min) return value < held || kernel::is_nan(value) ? value : held;
  return value;
}

// Updates rows [first, last) of the table, which is seen as `[outer * length, inner]`. Short rows, and positions for
// each element, come in whole blocks of `length`.
template <Combine How, class T>
void scatter_rows(const kernel::ScatterTask& task, std::int64_t first, std::int64_t last) {
  // Not a structured binding, which clang cannot use in an OpenMP loop.
  const std::int64_t length = task.picking.length, count = task.picking.count, inner = task.picking.inner;
  const bool per_element = task.picking.per_element;
  for (std::int64_t block = first / length; block * length < last; ++block) {
    T* table = static_cast<T*>(task.table) + block * length * inner;
    const T* values = static_cast<const T*>(task.values) + block * count * inner;
    const std::int64_t* positions = task.positions + (per_element ? block * count * inner : 0);
    const auto land = [&](std::int64_t to, std::int64_t from) { table[to] = combined<How>(table[to], values[from]); };
    if (inner == 1) {
      for (std::int64_t i = 0; i < count; ++i) land(positions[i], i);
    } else if (per_element) {
      for (std::int64_t i = 0; i < count * inner; i += inner) {
        for (std::int64_t j = 0; j < inner; ++j) land(positions[i + j] * inner + j, i + j);
      }
    } else {
      for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t row = positions[i];
        if (block * length + row < first || block * length + row >= last) continue;
#pragma omp simd
        for (std::int64_t j = 0; j < inner; ++j) land(row * inner + j, i * inner + j);
      }
    }
  }
}

template <class T>
auto rows_kernel(Combine combine) {
  switch (combine) {
    case Combine::add:
      return &scatter_rows<Combine::add, T>;
    case Combine::max:
      return &scatter_rows<Combine::max, T>;
    case Combine::min:
      return &scatter_rows<Combine::min, T>;
    case Combine::replace:
      break;
  }
  return &scatter_rows<Combine::replace, T>;
}

}  // namespace

void scatter(const kernel::ScatterTask& task) {
  const kernel::Picking& picking = task.picking;
  const auto rows = detail::with_element_type(task.dtype, [&]<class T>(T) { return rows_kernel<T>(task.combine); });
  const auto run = [&](int, std::int64_t first, std::int64_t last) { rows(task, first, last); };
  if (!picking.per_element && picking.inner >= long_row) {
    return for_each_part(threads_for(picking.outer * picking.count, picking.inner), picking.outer * picking.length,
                         run);
  }
  parallel_for(picking.outer, 4 * picking.count * picking.inner,
               [&](std::int64_t first, std::int64_t last) { run(0, first * picking.length, last * picking.length); });
}

}  // namespace tapegrad::cpu
