// Strided loops, cut into tiles of their last two axes. Tiles depend on the layout alone, never on the threads.
#include <algorithm>
#include <array>
#include <span>

#include "cpu/drivers.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/parallel.hpp"
#include "device/loop.hpp"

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
      detail::Strides position = position_of(first);
      for (std::int64_t tile = first; tile < last; ++tile, advance(position)) visit(locate(position));
    });
  }

 private:
  detail::Strides position_of(std::int64_t tile) const {
    detail::Strides position{};
    if (tile == 0) return position;
    position[row_axis_ + 1] = tile % across_ * columns_;
    tile /= across_;
    position[row_axis_] = tile % down_ * rows_;
    tile /= down_;
    for (std::size_t axis = row_axis_; axis-- > 0;) {
      position[axis] = tile % loop_.shape[axis];
      tile /= loop_.shape[axis];
    }
    return position;
  }

  void advance(detail::Strides& position) const {
    for (std::size_t axis = loop_.shape.size(); axis-- > 0; position[axis] = 0) {
      position[axis] += axis < row_axis_ ? 1 : axis == row_axis_ ? rows_ : columns_;
      if (position[axis] < loop_.shape[axis]) return;
    }
  }

  Patches locate(const detail::Strides& position) const {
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

void map_by_rows(kernel::FlatKernel run, const Patches& tile, std::size_t operands, std::int64_t together = 1) {
  unsigned repeated = 0;
  for (std::size_t i = 1; i < operands; ++i) repeated |= (tile.of[i].column_stride == 0 ? 1U : 0U) << (i - 1);
  const auto& [out, a, b, c] = tile.of;
  for (std::int64_t row = 0; row < tile.rows; row += together) {
    run(out.row(row), a.row(row), b.row(row), c.row(row), std::min(together, tile.rows - row) * tile.columns, repeated);
  }
}

// Buffers in which the operands of a tile are made consecutive.
class Stage {
 public:
  Stage(const KernelTable& table, const Patches& tile) : table_(table), given_(tile), tile_(tile) {}

  const Patches& tile() const { return tile_; }

  /// Takes the first `rows` rows of an input, or makes room for the output.
  void take(std::size_t operand, std::int64_t rows) {
    Patch& patch = tile_.of[operand];
    patch = {buffers_[operand].data(), patch.dtype, tile_.columns, 1};
    if (operand > 0) copy_patch(table_, patch, given_.of[operand], rows, tile_.columns);
    if (rows < tile_.rows) patch.row_stride = 0;
  }

  void deliver() const {
    if (tile_.of[0].data != given_.of[0].data) copy_patch(table_, given_.of[0], tile_.of[0], tile_.rows, tile_.columns);
  }

 private:
  alignas(64) std::array<std::array<std::byte, staged_elements * sizeof(double)>, 1 + kernel::max_arity> buffers_;
  const KernelTable& table_;
  const Patches& given_;
  Patches tile_;
};

// Whether each row of the patch starts where the previous one ends, so that one kernel call can cover several rows.
bool runs_on(const Patch& patch, const Patches& tile) {
  return tile.rows == 1 || patch.row_stride == patch.column_stride * tile.columns;
}

// A short row that is broadcast to every row, as a bias is, is repeated in a buffer, so that one kernel call covers
// several rows.
void map_flat(const KernelTable& table, kernel::FlatKernel run, const Patches& tile, std::size_t operands) {
  const std::int64_t together = std::min(staged_elements / 2 / tile.columns, tile.rows / 8);
  const auto joins = [&](const Patch& patch) { return runs_on(patch, tile) || patch.row_stride == 0; };
  if (together < 4 || !runs_on(tile.of[0], tile) || !std::ranges::all_of(std::span(tile.of).first(operands), joins)) {
    return map_by_rows(run, tile, operands);
  }
  Stage stage(table, tile);
  for (std::size_t i = 1; i < operands; ++i) {
    if (!runs_on(tile.of[i], tile)) stage.take(i, together);
  }
  map_by_rows(run, stage.tile(), operands, together);
}

// Long rows are mapped one at a time, which avoids copying the operands whose rows are contiguous.
void map_staged(const KernelTable& table, kernel::FlatKernel run, const Patches& tile, std::size_t operands) {
  const bool by_rows = tile.columns >= 32;
  Stage stage(table, tile);
  for (std::size_t i = 0; i < operands; ++i) {
    const Patch& patch = tile.of[i];
    const bool is_flat = patch.column_stride == 1 || (i > 0 && patch.column_stride == 0);
    if (!is_flat || !(by_rows || runs_on(patch, tile))) stage.take(i, tile.rows);
  }
  map_by_rows(run, stage.tile(), operands, by_rows ? 1 : tile.rows);
  stage.deliver();
}

}  // namespace

void map(const kernel::Function& function, const Loop& loop) {
  const KernelTable& table = kernels();
  const std::size_t operands = loop.operand_count;
  const kernel::FlatKernel run = table.map[function.index][index_of(loop.operands[operands - 1].dtype)];
  if (has_flat_rows(loop) && loop.shape[-1] >= shortest_direct_row) {
    Tiling(loop, direct_elements, direct_elements).for_each(function.cost, [&](const Patches& tile) {
      map_flat(table, run, tile, operands);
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
