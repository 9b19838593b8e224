// Strided loops, cut into tiles of their last two axes. Tiles depend on the layout alone, never on the threads.
#include <algorithm>
#include <array>
#include <span>

#include "cpu/drivers.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/parallel.hpp"
#include "kernel/loop.hpp"

namespace tapegrad::cpu {
namespace {

using detail::index_of;
using kernel::Loop;

constexpr std::int64_t staged_elements = 1024;
constexpr std::int64_t direct_elements = 8192;
constexpr std::int64_t shortest_direct_row = 8;

// One operand's part of a tile.
struct Patch {
  std::byte* data;
  DType dtype;
  std::int64_t row_stride, column_stride;

  std::byte* row(std::int64_t index) const { return data + index * row_stride * std::int64_t(item_size(dtype)); }
};

struct Patches {
  std::int64_t rows, columns;
  std::array<Patch, 1 + kernel::max_arity> of;
};

class Tiling {
 public:
  Tiling(const Loop& loop, std::int64_t elements, std::int64_t widest)
      : loop_(loop),
        row_axis_(loop.shape.size() - 2),
        columns_(std::min(loop.shape[-1], widest)),
        rows_(std::min(loop.shape[-2], elements / columns_)),
        across_(divide_up(loop.shape[-1], columns_)),
        down_(divide_up(loop.shape[-2], rows_)) {}

  void for_each(std::int64_t cost, const auto& visit) const {
    const std::int64_t tiles = detail::size_between(loop_.shape, 0, static_cast<int>(row_axis_)) * down_ * across_;
    parallel_for(tiles, cost * rows_ * columns_, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t tile = first; tile < last; ++tile) visit(locate(tile));
    });
  }

 private:
  Patches locate(std::int64_t tile) const {
    detail::Strides position{};
    position[row_axis_ + 1] = tile % across_ * columns_;
    tile /= across_;
    position[row_axis_] = tile % down_ * rows_;
    tile /= down_;
    for (std::size_t axis = row_axis_; axis-- > 0;) {
      position[axis] = tile % loop_.shape[axis];
      tile /= loop_.shape[axis];
    }

    Patches patches{std::min(rows_, loop_.shape[-2] - position[row_axis_]),
                    std::min(columns_, loop_.shape[-1] - position[row_axis_ + 1]),
                    {}};
    for (std::size_t i = 0; i < loop_.operand_count; ++i) {
      const auto& [data, dtype, strides] = loop_.operands[i];
      std::int64_t offset = 0;
      for (std::size_t axis = 0; axis < loop_.shape.size(); ++axis) offset += position[axis] * strides[axis];
      patches.of[i] = {data + offset * std::int64_t(item_size(dtype)), dtype, strides[row_axis_],
                       strides[row_axis_ + 1]};
    }
    return patches;
  }

  const Loop& loop_;
  std::size_t row_axis_;
  std::int64_t columns_, rows_;
  std::int64_t across_, down_;
};

// Whether each row of the output is consecutive, and each row of an input is consecutive or one repeated element.
bool has_flat_rows(const Loop& loop) {
  const std::size_t last = loop.shape.size() - 1;
  return loop.operands[0].strides[last] == 1 &&
         std::ranges::all_of(std::span(loop.operands.data(), loop.operand_count), [&](const Loop::Operand& operand) {
           return operand.strides[last] == 0 || operand.strides[last] == 1;
         });
}

// A transposed operand wants squarish tiles, so that it uses the whole of each cache line that it touches.
std::int64_t widest_staged(const Loop& loop) { return loop.shape[-2] >= 8 ? 64 : staged_elements; }

void copy_patch(const KernelTable& table, const Patch& to, const Patch& from, std::int64_t rows, std::int64_t columns) {
  table.copy[index_of(to.dtype)][index_of(from.dtype)](
      {to.data, from.data, rows, columns, to.row_stride, to.column_stride, from.row_stride, from.column_stride});
}

void map_by_rows(kernel::FlatKernel run, const Patches& tile, std::size_t operands) {
  unsigned repeated = 0;
  for (std::size_t i = 1; i < operands; ++i) repeated |= (tile.of[i].column_stride == 0 ? 1U : 0U) << (i - 1);
  const auto& [out, a, b, c] = tile.of;
  for (std::int64_t row = 0; row < tile.rows; ++row) {
    run(out.row(row), a.row(row), b.row(row), c.row(row), tile.columns, repeated);
  }
}

// Gathers the operands that are not consecutive into buffers that are, so that one call maps the whole tile.
void map_staged(const KernelTable& table, kernel::FlatKernel run, const Patches& tile, std::size_t operands) {
  alignas(64) std::array<std::array<std::byte, staged_elements * sizeof(double)>, 1 + kernel::max_arity> buffers;
  std::array<Patch, 1 + kernel::max_arity> flat = tile.of;
  unsigned repeated = 0;
  for (std::size_t i = 0; i < operands; ++i) {
    const Patch& patch = tile.of[i];
    if (patch.column_stride == 1 && (tile.rows == 1 || patch.row_stride == tile.columns)) continue;
    if (i > 0 && patch.column_stride == 0 && patch.row_stride == 0) {
      repeated |= 1U << (i - 1);
      continue;
    }
    flat[i] = {buffers[i].data(), patch.dtype, tile.columns, 1};
    if (i > 0) copy_patch(table, flat[i], patch, tile.rows, tile.columns);
  }
  run(flat[0].data, flat[1].data, flat[2].data, flat[3].data, tile.rows * tile.columns, repeated);
  if (flat[0].data != tile.of[0].data) copy_patch(table, tile.of[0], flat[0], tile.rows, tile.columns);
}

}  // namespace

void map(const kernel::Function& function, const Loop& loop) {
  const KernelTable& table = kernels();
  const std::size_t operands = loop.operand_count;
  const kernel::FlatKernel run = kernel::flat_kernel(function, loop.operands[operands - 1].dtype);
  if (has_flat_rows(loop) && loop.shape[-1] >= shortest_direct_row) {
    Tiling(loop, direct_elements, direct_elements).for_each(function.cost, [&](const Patches& tile) {
      map_by_rows(run, tile, operands);
    });
  } else {
    Tiling(loop, staged_elements, widest_staged(loop)).for_each(function.cost + 2, [&](const Patches& tile) {
      map_staged(table, run, tile, operands);
    });
  }
}

void copy(const Loop& loop) {
  const KernelTable& table = kernels();
  const bool flat = has_flat_rows(loop);
  Tiling(loop, direct_elements / (flat ? 1 : 2), flat ? direct_elements : widest_staged(loop))
      .for_each(flat ? 1 : 2,
                [&](const Patches& tile) { copy_patch(table, tile.of[0], tile.of[1], tile.rows, tile.columns); });
}

}  // namespace tapegrad::cpu
