#include <tapegrad/ops/padding.hpp>

#include <algorithm>
#include <bit>

#include <tapegrad/ops/slice.hpp>

#include "dispatch/dispatch.hpp"
#include "launch/shift.hpp"
#include "ops/lookup.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::fail;

struct Pad : builtin::General<Pad, Keeps::nothing> {
  static constexpr std::string_view name = "pad";
  Shape shape;
  detail::Strides before;
  Scalar value;

  auto settings() const { return std::pair(before, value); }

  Tensor compute(const Tensor& x) const { return kernel::padded(name, x, shape, before, value, detail::deferral()); }

  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    detail::pool::Vector<SliceIndex> inside;
    inside.reserve(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      inside.push_back(range(before[axis], before[axis] + call.input_shape()[axis]));
    }
    return slice(dy, std::span<const SliceIndex>(inside));
  }

  Tensor tangent(const OpCall& /*call*/, std::span<Tensor> tangents) const {
    return run_op(Pad{{}, shape, before, 0}, tangents[0]);
  }
  static constexpr auto output_axis = detail::axis_if_as_long;
  void batched(const BatchedCall& call) const {
    Pad op{{}, detail::with_batch(call, shape), {}, value};
    std::copy(before.begin(), before.end() - 1, op.before.begin() + 1);
    detail::run_on_batch(call, &op);
  }

  bool operator==(const Pad& other) const {
    const auto bits = [](const Scalar& x) { return std::pair(std::bit_cast<std::uint64_t>(x.real()), x.integer()); };
    return shape == other.shape && before == other.before && bits(value) == bits(other.value);
  }
};

// The element that shows at `place`, which may lie beyond either end of an axis.
std::int64_t source_of(std::int64_t place, std::int64_t length, PadMode mode) {
  if (mode == PadMode::edge || length == 1) return std::clamp<std::int64_t>(place, 0, length - 1);
  if (mode == PadMode::wrap) return (place % length + length) % length;
  const std::int64_t repeated_edge = mode == PadMode::symmetric ? 1 : 0;
  const std::int64_t period = 2 * (length - 1 + repeated_edge);
  const std::int64_t phase = (place % period + period) % period;
  return phase < length ? phase : period - repeated_edge - phase;
}

}  // namespace

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options) {
  detail::check_defined("pad", x);
  if (widths.size() != x.shape().size()) {
    fail<ShapeError>("pad", "needs a pair of widths for each axis of ", x, ", but got ", widths.size(),
                     ". Give {0, 0} to an axis that stays.");
  }
  Pad op{{}, x.shape(), {}, options.value};
  for (std::size_t axis = 0; axis < widths.size(); ++axis) {
    const auto [before, after] = widths[axis];
    if (before < 0 || after < 0) {
      fail<ValueError>("pad", "the widths ", before, " and ", after, " of axis ", axis,
                       " must not be negative. Use slice to crop.");
    }
    std::int64_t& length = op.shape[axis];
    if (__builtin_add_overflow(length, before, &length) || __builtin_add_overflow(length, after, &length)) {
      fail<ShapeError>("pad", "the padded length of axis ", axis, " overflows a 64-bit count.");
    }
    if (options.mode != PadMode::constant && x.shape()[axis] == 0 && length > 0) {
      fail<ShapeError>("pad", "axis ", axis, " of ", x, " is empty, so only a constant can pad it.");
    }
    op.before[axis] = before;
  }
  detail::checked_size("pad", op.shape);
  if (op.shape == x.shape()) return identity(x);
  if (options.mode == PadMode::constant) {
    if (!is_complex(x.dtype())) return run_op(op, x);
    const detail::Parts parts = detail::parts_of(x);
    const auto with = [&](double value) { return Pad{{}, op.shape, op.before, value}; };
    return detail::joined({run_op(with(op.value.real()), parts.real), run_op(with(op.value.imag()), parts.imag)});
  }

  // The last axis moves single elements, so it goes first, while there are fewest.
  Tensor padded = x;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (op.shape[axis] == x.shape()[axis]) continue;
    const auto mirror = [&](std::span<std::int64_t> positions) {
      std::int64_t place = -op.before[static_cast<std::size_t>(axis)];
      for (std::int64_t& position : positions) position = source_of(place++, x.shape()[axis], options.mode);
    };
    padded = detail::gather(padded, detail::make_positions("pad", {op.shape[axis]}, x.device(), mirror), {axis});
  }
  return padded;
}

detail::OpList detail::padding_ops() { return list_ops<Pad>(); }

}  // namespace tapegrad
