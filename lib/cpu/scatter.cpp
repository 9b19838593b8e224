// Threads divide the destination table among them, never the values, so each element gets its values in their original
// order.
#include <algorithm>
#include <bit>
#include <type_traits>

#include "core/dtypes.hpp"
#include "core/pool.hpp"
#include "cpu/drivers.hpp"
#include "cpu/parallel.hpp"
#include "device/formulas/scalar_math.hpp"
#include "device/gather.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::Combine;
using kernel::ScatterTask;
using Integers = detail::pool::Vector<std::int64_t>;

// Threads that split one block must each read all of its positions, which pays only for rows at least this long.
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
template <Combine How, class T, class Value = T>
void scatter_rows(const ScatterTask& task, std::int64_t first, std::int64_t last) {
  // Not a structured binding, which clang cannot use in an OpenMP loop.
  const std::int64_t length = task.picking.length, count = task.picking.count, inner = task.picking.inner;
  const bool per_element = task.picking.per_element;
  for (std::int64_t block = first / length; block * length < last; ++block) {
    T* table = static_cast<T*>(task.table) + block * length * inner;
    const Value* values = static_cast<const Value*>(task.values) + block * count * inner;
    const std::int64_t* positions = task.positions + (per_element ? block * count * inner : 0);
    const auto land = [&](std::int64_t to, std::int64_t from) {
      table[to] = static_cast<T>(combined<How, std::common_type_t<T, Value>>(table[to], values[from]));
    };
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

void spread(const ScatterTask& task, void (*rows)(const ScatterTask&, std::int64_t first, std::int64_t last)) {
  const kernel::Picking& picking = task.picking;
  const auto run = [&](int, std::int64_t first, std::int64_t last) { rows(task, first, last); };
  if (!picking.per_element && picking.inner >= long_row) {
    return for_each_part(threads_for(picking.outer * picking.count, picking.inner), picking.outer * picking.length,
                         run);
  }
  parallel_for(picking.outer, 4 * picking.count * picking.inner,
               [&](std::int64_t first, std::int64_t last) { run(0, first * picking.length, last * picking.length); });
}

// For each position, the index of the first equal position in its lane. A lane is the values that share their outer and
// inner index.
Integers first_occurrences(const ScatterTask& task) {
  const auto [outer, length, count, inner, per_element] = task.picking;
  const std::int64_t lanes = per_element ? outer * inner : 1;
  const std::int64_t stride = per_element ? inner : 1;
  Integers firsts(static_cast<std::size_t>(lanes * count));
  // A hash table of indices, with linear probing. The golden ratio spreads positions that are evenly spaced.
  Integers seen(std::bit_ceil(static_cast<std::size_t>(2 * count)));
  const std::size_t last_slot = seen.size() - 1;
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    const std::int64_t start = lane / stride * count * stride + lane % stride;
    const auto position = [&](std::int64_t index) { return task.positions[start + index * stride]; };
    std::ranges::fill(seen, -1);
    for (std::int64_t index = 0; index < count; ++index) {
      std::size_t slot = static_cast<std::size_t>(position(index)) * 0x9e3779b97f4a7c15U >> std::countl_zero(last_slot);
      while (seen[slot] >= 0 && position(seen[slot]) != position(index)) slot = (slot + 1) & last_slot;
      if (seen[slot] < 0) seen[slot] = index;
      firsts.begin()[start + index * stride] = seen[slot];
    }
  }
  return firsts;
}

// The task's values, summed in a table of `length` at `positions`.
detail::pool::Vector<double> sums_at(ScatterTask task, const std::int64_t* positions, std::int64_t length) {
  detail::pool::Vector<double> sums(static_cast<std::size_t>(task.picking.outer * length * task.picking.inner), -0.0);
  task.picking.length = length;
  task.positions = positions;
  task.table = sums.data();
  spread(task, scatter_rows<Combine::add, double, float>);
  return sums;
}

void add_in_float64(ScatterTask task) {
  if (task.picking.length <= task.picking.count) {
    const auto sums = sums_at(task, task.positions, task.picking.length);
    auto* table = static_cast<float*>(task.table);
    std::transform(sums.begin(), sums.end(), table, table,
                   [](double sum, float held) { return static_cast<float>(held + sum); });
    return;
  }
  // Each element's sum is stored at the index of its first value, so that the work does not grow with the table.
  const auto sums = sums_at(task, first_occurrences(task).data(), task.picking.count);
  task.values = sums.data();
  spread(task, scatter_rows<Combine::add, float, double>);
}

}  // namespace

void scatter(const ScatterTask& task) {
  if (task.sums_in_float64()) return add_in_float64(task);
  spread(task, detail::with_element_type(task.dtype, [&]<class T>(T) { return rows_kernel<T>(task.combine); }));
}

}  // namespace tapegrad::cpu
