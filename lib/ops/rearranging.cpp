#include <tapegrad/ops/rearranging.hpp>

#include <algorithm>

#include <tapegrad/ops/padding.hpp>

#include "core/readout.hpp"
#include "dispatch/dispatch.hpp"
#include "launch/host_fallback.hpp"
#include "launch/shift.hpp"
#include "ops/lookup.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::size_between;

Tensor flattened(std::string_view op, const Tensor& x) {
  detail::check_defined(op, x);
  return detail::with_shape(x, {x.size()});
}

struct Roll : builtin::Linear<Roll> {
  static constexpr std::string_view name = "roll";
  detail::Strides by{};  // from 0 to below the length

  auto settings() const { return by; }

  void set_shift(const Shape& shape, std::size_t axis, std::int64_t shift) {
    if (const std::int64_t length = shape[axis]; length > 0) by[axis] = (shift % length + length) % length;
  }

  Tensor compute(const Tensor& x) const { return kernel::rolled(name, x, by, detail::deferral()); }
  Tensor gradient(const OpCall& /*call*/, const Tensor& dy) const {
    Roll back;
    for (std::size_t axis = 0; axis < dy.shape().size(); ++axis) back.set_shift(dy.shape(), axis, -by[axis]);
    return run_op(back, dy);
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const {
    return by[static_cast<std::size_t>(axis)] == 0 ? axis : detail::mixes;
  }
  void batched(const BatchedCall& call) const {
    detail::with_batch(call, detail::example_shape(call));  // which fails at the greatest rank
    Roll op;
    std::copy(by.begin(), by.end() - 1, op.by.begin() + 1);
    detail::run_on_batch(call, &op);
  }
};

// `x` with `axis` made `count` times as long, by repeating each block of the axes from `first_in_block` on.
Tensor stretched(std::string_view op, const Tensor& x, int axis, int first_in_block, std::int64_t count) {
  if (count < 0) fail<ValueError>(op, "the count ", count, " is negative.");
  Shape shape = x.shape();
  if (__builtin_mul_overflow(shape[axis], count, &shape[axis])) {
    fail<ShapeError>(op, count, " times the length of axis ", axis, " of ", x, " overflows a 64-bit count.");
  }
  detail::checked_size(op, shape);
  const std::int64_t blocks = size_between(x.shape(), 0, first_in_block);
  const std::int64_t block = size_between(x.shape(), first_in_block, x.rank());
  return reshape(broadcast_to(reshape(x, {blocks, 1, block}), {blocks, count, block}), shape);
}

// At each place in a matrix, the offset of the diagonal through it: a view of one short vector.
Tensor offsets(std::string_view op, std::int64_t rows, std::int64_t columns, Device device) {
  const Tensor line = detail::make_positions(op, {rows + columns}, device, [&](std::span<std::int64_t> all) {
    std::int64_t next = -rows;
    for (std::int64_t& offset : all) offset = next++;
  });
  return detail::make_view(line, {rows, columns}, {-1, 1}, rows);
}

Tensor offsets_in(std::string_view op, const Tensor& matrices) {
  detail::check_rank_at_least(op, matrices, 2);
  return offsets(op, matrices.shape()[-2], matrices.shape()[-1], matrices.device());
}

}  // namespace

Tensor flip(const Tensor& x, const Axes& axes) {
  const detail::AxisSet flipped = detail::checked_axes("flip", x, axes);
  detail::pool::Vector<SliceIndex> indices(x.shape().size(), all());
  for (const std::int64_t axis : flipped.list()) indices[static_cast<std::size_t>(axis)] = range({}, {}, -1);
  return slice(x, std::span<const SliceIndex>(indices));
}

Tensor roll(const Tensor& x, const std::vector<std::int64_t>& shifts, const Axes& axes) {
  const detail::AxisSet named = detail::checked_axes("roll", x, axes);
  const Axes list = axes.is_all() ? named.list() : axes;
  if (shifts.size() != list.size()) {
    fail<ValueError>("roll", "there are ", shifts.size(), " shifts for axes ", list, ". Give one for each.");
  }
  Roll op;
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    op.set_shift(x.shape(), static_cast<std::size_t>(detail::checked_axis("roll", x, list.begin()[i])), shifts[i]);
  }
  return run_op(op, x);
}

Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes) {
  return roll(x, std::vector(detail::checked_axes("roll", x, axes).list().size(), shift), axes);
}

Tensor roll(const Tensor& x, std::int64_t shift) {
  const Tensor moved = roll(flattened("roll", x), shift, 0);
  return detail::with_shape(moved, x.shape());
}

Tensor tile(const Tensor& x, const Shape& counts) {
  detail::check_defined("tile", x);
  Shape shape = x.shape();
  while (shape.size() < counts.size()) shape = detail::with_axis(shape, 0, 1);
  Tensor result = reshape(x, shape);
  for (int back = 1; back <= detail::rank_of(counts); ++back) {
    const int axis = result.rank() - back;
    if (counts[-back] != 1) result = stretched("tile", result, axis, axis, counts[-back]);
  }
  return result;
}

Tensor repeat(const Tensor& x, std::int64_t count, Axis axis) {
  const int along = detail::checked_axis("repeat", x, axis);
  return stretched("repeat", x, along, along + 1, count);
}

Tensor repeat(const Tensor& x, const Tensor& counts, Axis axis) {
  const int along = detail::checked_axis("repeat", x, axis);
  detail::check_integer("repeat", "the counts", counts);
  if (!detail::broadcasts_to(counts.shape(), {x.shape()[along]})) {
    fail<ShapeError>("repeat", "the counts ", counts, " must be a vector as long as axis ", along, " of ", x,
                     ", or a single count.");
  }
  detail::check_gives_no_shape_in_batch("repeat", counts);
  if (counts.size() == 1) return repeat(x, counts.item<std::int64_t>(), axis);
  detail::report_readout(counts);
  const Tensor host = detail::integers_on_host("repeat", kernel::through_host("repeat", counts));
  std::int64_t total = 0;
  for (const std::int64_t count : detail::integers_of(host)) {
    if (count < 0) fail<ValueError>("repeat", "the count ", count, " in ", counts, " is negative.");
    if (__builtin_add_overflow(total, count, &total)) {
      fail<ShapeError>("repeat", "the sum of the counts overflows a 64-bit count.");
    }
  }
  const auto spell_out = [&](std::span<std::int64_t> positions) {
    auto next = positions.begin();
    std::int64_t position = 0;
    for (const std::int64_t count : detail::integers_of(host)) next = std::fill_n(next, count, position++);
  };
  return detail::gather(x, detail::make_positions("repeat", {total}, x.device(), spell_out), {along});
}

Tensor repeat(const Tensor& x, std::int64_t count) { return repeat(flattened("repeat", x), count, 0); }
Tensor repeat(const Tensor& x, const Tensor& counts) { return repeat(flattened("repeat", x), counts, 0); }

Tensor tril(const Tensor& x, std::int64_t offset) { return where(offsets_in("tril", x) <= offset, x, 0); }
Tensor triu(const Tensor& x, std::int64_t offset) { return where(offsets_in("triu", x) >= offset, x, 0); }

Tensor diagonal(const Tensor& x, std::int64_t offset) {
  detail::check_rank_at_least("diagonal", x, 2);
  const std::int64_t rows = x.shape()[-2];
  const std::int64_t columns = x.shape()[-1];
  const std::int64_t row = -std::clamp<std::int64_t>(offset, -rows, 0);
  const std::int64_t column = std::clamp<std::int64_t>(offset, 0, columns);
  const std::int64_t start = row * columns + column;
  const std::int64_t stop = start + std::min(rows - row, columns - column) * (columns + 1);
  Shape lines = detail::without_axis(x.shape(), x.rank() - 1);
  lines[-1] = rows * columns;
  return slice(reshape(x, lines), ellipsis(), range(start, stop, columns + 1));
}

Tensor diag_embed(const Tensor& x, std::int64_t offset) {
  detail::check_rank_at_least("diag_embed", x, 1);
  detail::check_room_for_axis("diag_embed", x);
  std::int64_t size = x.shape()[-1];
  if (offset < 0 ? __builtin_sub_overflow(size, offset, &size) : __builtin_add_overflow(size, offset, &size)) {
    fail<ShapeError>("diag_embed", "the offset ", offset, " makes a length that overflows a 64-bit count.");
  }
  detail::checked_size("diag_embed",
                       detail::with_axis(detail::with_length(x.shape(), x.rank() - 1, size), x.rank(), size));
  // Each element is put in its column, and then picked from a matrix that has them in every row.
  std::vector<PadWidth> widths(x.shape().size());
  (offset > 0 ? widths.back().before : widths.back().after) = size - x.shape()[-1];
  const Tensor rows = expand_dims(offset == 0 ? x : pad(x, widths), -2);
  return where(offsets("diag_embed", size, size, x.device()) == offset, rows, 0);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, const MeshgridOptions& options) {
  if (std::ssize(vectors) > max_rank) {
    fail<ShapeError>("meshgrid", "the rank is at most ", max_rank, ", so ", vectors.size(), " vectors are too many.");
  }
  Shape grid;
  for (const Tensor& vector : vectors) {
    detail::check_defined("meshgrid", vector);
    if (vector.rank() != 1) fail<ShapeError>("meshgrid", "needs tensors of rank 1, not ", vector, ". Use reshape.");
    grid.push_back(vector.size());
  }
  const bool exchanged = options.indexing == GridIndexing::xy && vectors.size() >= 2;
  if (exchanged) std::swap(grid[0], grid[1]);
  detail::checked_size("meshgrid", grid);
  std::vector<Tensor> results;
  results.reserve(vectors.size());
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Shape line{vectors[i].size()};
    const std::size_t axis = exchanged && i < 2 ? 1 - i : i;
    while (line.size() < grid.size() - axis) line.push_back(1);
    results.push_back(broadcast_to(reshape(vectors[i], line), grid));
  }
  return results;
}

detail::OpList detail::rearranging_ops() { return list_ops<Roll>(); }

}  // namespace tapegrad
