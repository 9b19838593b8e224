#include <tapegrad/ops/indexing.hpp>

#include <algorithm>

#include <tapegrad/ops/slice.hpp>

#include "core/readout.hpp"
#include "launch/host_fallback.hpp"
#include "ops/lookup.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::Lookup;

// Checked indices, as positions in a tensor of the shape `table`.
struct Selection {
  Shape table;
  Tensor positions;
  Lookup lookup;

  Shape picked() const { return lookup.picked_shape(table, positions.shape()); }
  Tensor read(const Tensor& x) const { return detail::gather(x, positions, lookup); }
};

void check_picked_rank(std::string_view op, const Tensor& x, const Tensor& indices, int rank) {
  if (rank > max_rank) {
    fail<ShapeError>(op, "the rank is at most ", max_rank, ", but the indices ", indices, " pick ", rank, " axes from ",
                     x, ". Reshape the indices.");
  }
}

Selection slices(std::string_view op, const Tensor& x, const Tensor& indices, Axis axis) {
  const int along = detail::checked_axis(op, x, axis);
  Selection selection{x.shape(), detail::checked_positions(op, indices, x, along), {along}};
  check_picked_rank(op, x, indices, x.rank() - 1 + indices.rank());
  return selection;
}

// The table is `x` broadcast against the indices.
Selection elements(std::string_view op, const Tensor& x, const Tensor& indices, Axis axis) {
  const int along = detail::checked_axis(op, x, axis);
  const Tensor positions = detail::checked_positions(op, indices, x, along);
  if (indices.rank() != x.rank()) {
    fail<ShapeError>(op, "ranks differ: ", x, " and the indices ", indices, ". Use expand_dims or keepdims.");
  }
  const auto picked = detail::broadcast(detail::with_length(x.shape(), along, 1), indices.shape());
  if (!picked) {
    fail<ShapeError>(op, x, " and the indices ", indices, " do not broadcast along the axes other than ", along, ".");
  }
  return {detail::with_length(*picked, along, x.shape()[along]),
          *picked == indices.shape() ? positions : broadcast_to(positions, *picked),
          {along, true}};
}

Selection own_elements(std::string_view op, const Tensor& x, const Tensor& indices, Axis axis) {
  Selection selection = elements(op, x, indices, axis);
  if (selection.table != x.shape()) {
    fail<ShapeError>(op, "the indices ", indices, " need a tensor of shape ", selection.table, ", not ", x,
                     ". Use broadcast_to.");
  }
  return selection;
}

Selection coordinates(std::string_view op, const Tensor& x, const Tensor& indices) {
  detail::check_integer(op, "the indices", indices);
  detail::check_same_device(op, x, indices);
  if (indices.rank() == 0 || indices.shape()[-1] > x.rank()) {
    fail<ShapeError>(op, "the indices ", indices, " need a last axis no longer than the rank of ", x, ".");
  }
  const auto depth = static_cast<int>(indices.shape()[-1]);
  check_picked_rank(op, x, indices, std::max(indices.rank() - 1, 1) + x.rank() - depth);
  const Shape batch = detail::without_axis(indices.shape(), indices.rank() - 1);
  if (!detail::is_exporting()) detail::report_readout(indices);
  if ((!detail::may_look_at(x) || detail::any_batched(indices)) && depth > 0) {
    Tensor positions;
    for (int axis = 0; axis < depth; ++axis) {
      const Tensor along = detail::checked_positions(op, slice(indices, ellipsis(), axis), x, axis);
      positions = axis == 0 ? along : std::move(positions) * x.shape()[axis] + along;
    }
    return {x.shape(), positions, {.axis_count = depth}};
  }
  const Tensor host = detail::integers_on_host(op, detail::whole_batch(indices));  // if batched, it is empty
  const auto flatten = [&](std::span<std::int64_t> positions) {
    auto index = detail::integers_of(host).begin();
    for (std::int64_t& position : positions) {
      position = 0;
      for (int axis = 0; axis < depth; ++axis) {
        position = position * x.shape()[axis] + detail::checked_position(op, *index++, x.dtype(), x.shape(), axis);
      }
    }
  };
  return {x.shape(), detail::make_positions(op, batch, x.device(), flatten), {.axis_count = depth}};
}

Tensor checked_updates(std::string_view op, const Tensor& x, const Selection& selection, const Operand& updates) {
  const Tensor& given = updates.beside(x, op);
  detail::check_same_dtype(op, x, given);
  detail::check_same_device(op, x, given);
  const Shape picked = selection.picked();
  if (given.shape() == picked) return given;
  detail::checked_size(op, picked);
  if (!detail::broadcasts_to(given.shape(), picked)) {
    fail<ShapeError>(op, "the updates ", given, " do not broadcast to ", picked, ", which the indices pick from ", x,
                     ".");
  }
  return broadcast_to(given, picked);
}

Tensor replaced(std::string_view op, const Tensor& x, const Selection& selection, const Operand& updates) {
  const Tensor values = checked_updates(op, x, selection, updates);
  return detail::overwrite(x, selection.positions, values, selection.lookup);
}

Tensor increased(std::string_view op, const Tensor& x, const Selection& selection, const Operand& updates) {
  const Tensor values = checked_updates(op, x, selection, updates);
  if (x.dtype() == boolean) fail<DTypeError>(op, "cannot add to ", x, ". Use cast(x, int32).");
  return x + detail::ungather(values, selection.positions, x.shape(), selection.lookup);
}

// Where a boolean tensor holds, in row-major order.
Tensor true_positions(std::string_view op, const Tensor& mask) {
  detail::check_gives_no_shape_in_batch(op, mask);
  detail::report_readout(mask);
  const Tensor host = kernel::through_host(op, mask);
  const std::span flags(detail::data_of<const bool>(host), static_cast<std::size_t>(host.size()));
  return detail::make_positions(op, {std::ranges::count(flags, true)}, mask.device(), [&](std::span<std::int64_t> all) {
    // Writing every time, and moving on only past a hit, leaves no branch to mispredict.
    for (std::size_t i = 0, found = 0; found < all.size(); found += flags[i++] ? 1U : 0U) {
      all[found] = static_cast<std::int64_t>(i);
    }
  });
}

}  // namespace

Tensor take(const Tensor& x, const Tensor& indices, Axis axis) { return slices("take", x, indices, axis).read(x); }

Tensor put(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis) {
  return replaced("put", x, slices("put", x, indices, axis), updates);
}

Tensor index_add(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis) {
  return increased("index_add", x, slices("index_add", x, indices, axis), updates);
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, Axis axis) {
  const Selection selection = elements("take_along_axis", x, indices, axis);
  return selection.read(selection.table == x.shape() ? x : broadcast_to(x, selection.table));
}

Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis) {
  return replaced("put_along_axis", x, own_elements("put_along_axis", x, indices, axis), updates);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis) {
  return increased("scatter_add", x, own_elements("scatter_add", x, indices, axis), updates);
}

Tensor gather_nd(const Tensor& x, const Tensor& indices) { return coordinates("gather_nd", x, indices).read(x); }

Tensor scatter_nd_update(const Tensor& x, const Tensor& indices, const Operand& updates) {
  return replaced("scatter_nd_update", x, coordinates("scatter_nd_update", x, indices), updates);
}

Tensor scatter_nd_add(const Tensor& x, const Tensor& indices, const Operand& updates) {
  return increased("scatter_nd_add", x, coordinates("scatter_nd_add", x, indices), updates);
}

Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape) {
  detail::check_defined("scatter_nd", updates);
  const Tensor blank = kernel::repeated("scatter_nd", shape, 0, updates.dtype(), updates.device());
  return increased("scatter_nd", blank, coordinates("scatter_nd", blank, indices), updates);
}

Tensor boolean_mask(const Tensor& x, const Tensor& mask, Axis axis) {
  constexpr std::string_view op = "boolean_mask";
  detail::check_same_device(op, x, mask);
  if (mask.dtype() != boolean) {
    fail<DTypeError>(op, "the mask must be boolean, not ", mask, ". Compare it with something, or use take.");
  }
  const int first = x.rank() == 0 && axis.value() == 0 ? 0 : detail::checked_axis(op, x, axis);
  const int last = first + mask.rank();
  if (last > x.rank() || !std::equal(mask.shape().begin(), mask.shape().end(), x.shape().begin() + first)) {
    fail<ShapeError>(op, "the mask ", mask, " must have the lengths of ", x, " from axis ", first, " on.");
  }
  if (mask.rank() == 0) detail::check_room_for_axis(op, x);
  return detail::gather(x, true_positions(op, mask), {.axis = first, .axis_count = mask.rank()});
}

std::vector<Tensor> nonzero(const Tensor& x) {
  detail::check_rank_at_least("nonzero", x, 1);
  detail::check_gives_no_shape_in_batch("nonzero", x);
  Tensor rest = true_positions("nonzero", kernel::contiguous("nonzero", is_complex(x.dtype()) ? x != 0 : x, boolean));
  std::vector<Tensor> indices(x.shape().size());
  for (std::size_t axis = indices.size() - 1; axis > 0; --axis) {
    indices[axis] = remainder(rest, x.shape()[axis]);
    rest = floor_divide(rest, x.shape()[axis]);
  }
  indices[0] = std::move(rest);
  return indices;
}

}  // namespace tapegrad
