// The single-threaded kernels of one instruction set. simd/ fills a table for each, and the drivers beside this file
// plan loops and threads over the chosen one.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "kernel/flat.hpp"
#include "kernel/tasks.hpp"
#include "kernel/update_rules.hpp"

namespace tapegrad::cpu {

/// Copies and converts `rows` by `columns` elements. Strides count elements.
struct Tile {
  void* to;
  const void* from;
  std::int64_t rows, columns;
  std::int64_t to_row_stride, to_column_stride;
  std::int64_t from_row_stride, from_column_stride;
};

/// Reduces `length` elements, `length_stride` apart, for each of `count` results. Either the elements of one result or
/// the first elements of all are consecutive.
struct Strip {
  void* output;
  const void* input;
  std::int64_t count, count_stride;
  std::int64_t length, length_stride;
};

/// `count` neighbouring windows that have the same taps inside the input. Offsets count elements.
struct WindowRun {
  const void* source;
  const void* pooled;
  void* result;
  std::int64_t channels, count;
  std::int64_t pixel, step;  // what the first window's taps are offsets from, and how that moves with each window
  std::int64_t output;       // of the first window's own value
  const std::int64_t* taps;
  std::int64_t tap_count;
  bool adds;  // a transpose adds to pixels that were cleared, instead of setting them
};

/// A product goes through k in slabs of at most this depth, and through float32 rows this many at a time.
inline constexpr std::int64_t gemm_depth = 256;
inline constexpr std::int64_t gemm_rows = 1024;
/// From this many rows on, their number has no bearing on how an element is rounded.
inline constexpr std::int64_t gemm_fewest_rows = 24;

/// The most working memory that `KernelTable::gemm` needs: for a block of b, and a slab of a.
inline constexpr std::size_t gemm_scratch_bytes = (256 << 10) + gemm_rows * gemm_depth * sizeof(float);

template <class Kernel>
using ByDType = std::array<Kernel, detail::dtype_count>;

template <class Kernel, auto Count>
using ByKindAndDType = std::array<ByDType<Kernel>, static_cast<std::size_t>(Count)>;

struct KernelTable {
  kernel::FlatKernels map;
  ByDType<ByDType<void (*)(const Tile&)>> copy;  // by the destination's dtype, then the source's
  ByKindAndDType<void (*)(const Strip&), kernel::Reduction::count> reduce;
  ByDType<void (*)(const kernel::Product&, void* scratch)> gemm;
  ByKindAndDType<void (*)(const kernel::RowsTask&, std::int64_t first, std::int64_t last), kernel::RowFunction::count>
      rows;
  ByKindAndDType<void (*)(const WindowRun&), kernel::Pooling::count> pooling;  // null for those that use choices
  ByDType<void (*)(const kernel::RandomTask&, std::int64_t first, std::int64_t last)> random;
  ByKindAndDType<void (*)(const kernel::UpdateTask&, std::int64_t first, std::int64_t last), kernel::UpdateRules::size>
      update;
};

/// The table for this processor.
const KernelTable& kernels();

}  // namespace tapegrad::cpu
