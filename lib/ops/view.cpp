#include <algorithm>

#include "core/reshaped_strides.hpp"
#include "launch/copy.hpp"
#include "launch/deferred/access.hpp"
#include "ops/new_axes.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::Deferred;
using detail::fail;
using detail::Strides;

struct Reshape : builtin::Linear<Reshape> {
  static constexpr std::string_view name = "reshape";
  Shape shape;

  Tensor compute(const Tensor& x) const {
    if (x.shape() == shape) return x;
    if (detail::block_of(x).contiguous || x.size() == 0) return detail::make_contiguous_view(x, shape);
    if (Tensor deferred = detail::ask_recipe(&Deferred::reshaped, x, shape); deferred.defined()) return deferred;
    const kernel::Viewer old(x);
    if (const auto strides = detail::reshaped_strides(x.shape(), old.strides(), shape))
      return old.view(shape, *strides);
    return detail::make_contiguous_view(kernel::contiguous(name, x), shape);
  }
  static Tensor gradient(const OpCall& call, const Tensor& dy) { return reshape(dy, call.input_shape()); }
  static int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int /*axis*/) { return detail::keeps_order; }
  void batched(const BatchedCall& call) const {
    const Reshape op{{}, detail::with_batch(call, shape)};
    detail::run_on_batch(call, &op);
  }

  bool operator==(const Reshape&) const = default;
};

struct Transpose : builtin::Linear<Transpose> {
  static constexpr std::string_view name = "transpose";
  std::array<std::uint8_t, max_rank> order{0, 1, 2, 3, 4, 5, 6, 7};

  auto settings() const { return order; }

  Tensor compute(const Tensor& x) const {
    Shape shape;
    for (std::size_t axis = 0; axis < x.shape().size(); ++axis) shape.push_back(x.shape()[order[axis]]);
    if (const auto* recipe = detail::recipe_of(x)) {
      Tensor deferred = (*recipe)->transposed(x, shape, inverse().permuted(detail::row_major_strides(shape)));
      if (deferred.defined()) return deferred;
      const kernel::Viewer old(x);
      return old.view(shape, permuted(old.strides()));
    }
    return detail::make_view(x, shape, permuted(detail::strides_of(x)));
  }
  Tensor gradient(const OpCall& /*call*/, const Tensor& dy) const { return run_op(inverse(), dy); }

  Strides permuted(const Strides& strides) const {
    Strides moved{};
    for (std::size_t axis = 0; axis < max_rank; ++axis) moved[axis] = strides[order[axis]];
    return moved;
  }

  Transpose inverse() const {
    Transpose back;
    for (std::size_t axis = 0; axis < max_rank; ++axis) back.order[order[axis]] = static_cast<std::uint8_t>(axis);
    return back;
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const {
    return inverse().order[static_cast<std::size_t>(axis)];
  }
  void batched(const BatchedCall& call) const {
    Transpose op;
    for (std::size_t axis = 1; axis < max_rank; ++axis) op.order[axis] = static_cast<std::uint8_t>(order[axis - 1] + 1);
    detail::run_on_batch(call, &op);
  }
};

struct BroadcastTo : builtin::Linear<BroadcastTo> {
  static constexpr std::string_view name = "broadcast_to";
  static constexpr bool broadcasts = true;
  Shape shape;

  Tensor compute(const Tensor& x) const {
    return detail::make_view(x, shape, detail::broadcast_strides(x.shape(), detail::strides_of(x), shape));
  }
  static Tensor gradient(const OpCall& /*call*/, Tensor dy) { return dy; }
  static constexpr auto output_axis = detail::broadcast_axis;
  Tensor batched(const BatchedCall& call) const {
    return broadcast_to(detail::with_example_rank(call.input(), detail::rank_of(shape)),
                        detail::with_batch(call, shape));
  }

  bool operator==(const BroadcastTo&) const = default;
};

Shape inferred(const Tensor& x, const Shape& given) {
  const auto open = std::ranges::count(given, -1);
  if (open > 1) fail<ShapeError>("reshape", "at most one length can be -1, but the shape is ", given, ".");
  if (std::ranges::any_of(given, [](std::int64_t length) { return length < -1; }))
    detail::checked_size("reshape", given);
  Shape shape = given;
  if (open == 1) {
    std::int64_t& length = shape[std::ranges::find(given, -1) - given.begin()];
    length = 1;
    const std::int64_t rest = detail::checked_size("reshape", shape);
    if (rest == 0) fail<ShapeError>("reshape", "the -1 in ", given, " cannot be inferred beside a length of 0.");
    length = x.size() / rest;
  }
  if (detail::checked_size("reshape", shape) != x.size()) {
    fail<ShapeError>("reshape", x, " has ", x.size(), " elements, which do not fill the shape ", given, ".");
  }
  return shape;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  detail::check_defined("reshape", x);
  return run_op(Reshape{{}, inferred(x, shape)}, x);
}

Tensor transpose(const Tensor& x, const Axes& order) {
  detail::checked_axes("transpose", x, order);
  const std::size_t rank = x.shape().size();
  if (!order.is_all() && order.size() != rank) {
    fail<IndexError>("transpose", "the order ", order, " must name each of the ", rank, " axes of ", x, " once.");
  }
  Transpose op;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Axis source = order.is_all() ? Axis(rank - 1 - axis) : Axis(order.begin()[axis]);
    op.order[axis] = static_cast<std::uint8_t>(detail::checked_axis("transpose", x, source));
  }
  return run_op(op, x);
}

Tensor matrix_transpose(const Tensor& x) {
  detail::check_rank_at_least("matrix_transpose", x, 2);
  Transpose op;
  std::swap(op.order[x.shape().size() - 2], op.order[x.shape().size() - 1]);
  return run_op(op, x);
}

Tensor swapaxes(const Tensor& x, Axis first, Axis second) {
  const auto place = [&](Axis axis) { return static_cast<std::size_t>(detail::checked_axis("swapaxes", x, axis)); };
  Transpose op;
  std::swap(op.order[place(first)], op.order[place(second)]);
  return run_op(op, x);
}

Tensor moveaxis(const Tensor& x, const Axes& from, const Axes& to) {
  const detail::AxisSet moved = detail::checked_axes("moveaxis", x, from);
  const detail::AxisSet filled = detail::checked_axes("moveaxis", x, to);
  const Axes sources = from.is_all() ? moved.list() : from;
  const Axes places = to.is_all() ? filled.list() : to;
  if (sources.size() != places.size()) {
    fail<IndexError>("moveaxis", "axes ", sources, " need as many places to go, not ", places, ".");
  }
  Transpose op;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    op.order[static_cast<std::size_t>(detail::checked_axis("moveaxis", x, places.begin()[i]))] =
        static_cast<std::uint8_t>(detail::checked_axis("moveaxis", x, sources.begin()[i]));
  }
  std::uint8_t next = 0;
  for (int place = 0; place < x.rank(); ++place) {
    if (filled.contains(place)) continue;
    while (moved.contains(next)) ++next;
    op.order[static_cast<std::size_t>(place)] = next++;
  }
  return run_op(op, x);
}

Tensor expand_dims(const Tensor& x, const Axes& axes) {
  const detail::AxisSet added = detail::checked_new_axes("expand_dims", x, axes);
  Shape shape;
  const std::int64_t* length = x.shape().begin();
  while (shape.size() < x.shape().size() + axes.size()) {
    shape.push_back(added.contains(detail::rank_of(shape)) ? 1 : *length++);
  }
  return run_op(Reshape{{}, shape}, x);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  const detail::AxisSet named = detail::checked_axes("squeeze", x, axes);
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (named.contains(axis) && x.shape()[axis] == 1) continue;
    if (named.contains(axis) && !axes.is_all()) {
      fail<ShapeError>("squeeze", "axis ", axis, " of ", x, " does not have length 1. Use slice to pick from it.");
    }
    shape.push_back(x.shape()[axis]);
  }
  return run_op(Reshape{{}, shape}, x);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  detail::check_defined("broadcast_to", x);
  detail::checked_size("broadcast_to", shape);
  if (!detail::broadcasts_to(x.shape(), shape)) {
    fail<ShapeError>("broadcast_to", x, " does not broadcast to ", shape,
                     ". Counting from the last axis, each of its lengths must be the same or 1.");
  }
  return run_op(BroadcastTo{{}, shape}, x);
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays) {
  Shape shape;
  for (const Tensor& x : arrays) {
    detail::check_defined("broadcast_arrays", x);
    const auto common = detail::broadcast(shape, x.shape());
    if (!common) {
      fail<ShapeError>("broadcast_arrays", x, " does not broadcast with ", shape,
                       ", the shape of those before it. Counting from the last axis, lengths must be equal or 1.");
    }
    shape = *common;
  }
  detail::checked_size("broadcast_arrays", shape);
  std::vector<Tensor> results;
  results.reserve(arrays.size());
  for (const Tensor& x : arrays) results.push_back(run_op(BroadcastTo{{}, shape}, x));
  return results;
}

detail::OpList detail::view_ops() { return list_ops<Reshape, Transpose, BroadcastTo>(); }

}  // namespace tapegrad
