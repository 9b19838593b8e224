#include "ops/window_plan.hpp"

#include <algorithm>

#include "core/checks.hpp"

namespace tapegrad::detail {

std::string_view spatial_names(int rank) {
  return rank == 1 ? "width" : rank == 2 ? "height, width" : "depth, height, width";
}

void check_images(std::string_view op, const Tensor& x, int rank) {
  check_floating(op, x);
  if (x.rank() != rank + 2) {
    fail<ShapeError>(op, "needs x[batch, ", spatial_names(rank), ", channels], not ", x, ".",
                     x.rank() == rank + 1 ? " Add the missing axis with expand_dims." : "");
  }
}

SpatialLengths checked_per_axis(std::string_view op, std::string_view role, const PerAxis& given, int rank,
                                std::int64_t least) {
  const Shape& values = given.values();
  if (values.size() != 1 && rank_of(values) != rank) {
    fail<ValueError>(op, "the ", role, " needs one value, or one for each of [", spatial_names(rank), "], not ", values,
                     ".");
  }
  if (std::ranges::min(values) < least) {
    fail<ValueError>(op, "the ", role, " must be ", least, " or more along each axis, not ", values, ".");
  }
  SpatialLengths lengths;
  lengths.fill(values[0]);
  std::ranges::copy(values, lengths.begin());
  return lengths;
}

WindowPlan::WindowPlan(std::string_view op, const Tensor& x, const PerAxis& size, const PerAxis& stride,
                       const Padding& padding, const PerAxis& dilation)
    : op_(op), x_(x), rank_(x.rank() - 2), same_(padding.is_same()) {
  const auto amounts = [&](const Shape& given) {
    return given.empty() ? SpatialLengths{} : checked_per_axis(op, "padding", given, rank_, 0);
  };
  const SpatialLengths sizes = checked_per_axis(op, "window", size, rank_, 1);
  const SpatialLengths strides = checked_per_axis(op, "stride", stride, rank_, 1);
  const SpatialLengths dilations = checked_per_axis(op, "dilation", dilation, rank_, 1);
  const SpatialLengths before = amounts(padding.before());
  const SpatialLengths after = amounts(padding.after());
  for (int axis = 0; axis < rank_; ++axis) {
    const auto i = static_cast<std::size_t>(axis);
    axes_[i] = {sizes[i], strides[i], dilations[i], 0, before[i], after[i]};
    axes_[i].span = multiply_add(axis, sizes[i] - 1, dilations[i], 1);
  }
}

kernel::Windows WindowPlan::over_input() const {
  kernel::Windows windows{x_.shape()[0], rank_};
  for (int axis = 0; axis < rank_; ++axis) {
    const std::int64_t length = x_.shape()[axis + 1];
    windows.spatial(axis) = place(axis, length);
    if (windows.spatial(axis).output > 0 || same_) continue;
    const AxisPlan& along = plan(axis);
    fail<ShapeError>(op_, "a window of ", along.size,
                     along.span > along.size ? message(", dilated to ", along.span, ",") : "", " does not fit in axis ",
                     axis + 1, " of ", x_, ", whose length with padding is ", length + along.before + along.after,
                     ". Use a smaller window, or Padding::same.");
  }
  return windows;
}

kernel::Windows WindowPlan::over_output(const PerAxis& lengths) const {
  const bool given = !lengths.values().empty();
  const SpatialLengths chosen = given ? checked_per_axis(op_, "output_size", lengths, rank_, 0) : SpatialLengths{};
  kernel::Windows windows{x_.shape()[0], rank_};
  for (int axis = 0; axis < rank_; ++axis) {
    const std::int64_t count = x_.shape()[axis + 1];
    const std::int64_t length = given ? chosen[static_cast<std::size_t>(axis)] : usual_length(axis, count);
    windows.spatial(axis) = place(axis, length);
    if (windows.spatial(axis).output == count) continue;
    fail<ShapeError>(op_, "the output_size ", lengths.values(), " has room for ", windows.spatial(axis).output,
                     " windows along axis ", axis + 1, ", but ", x_, " has ", count, ". A length that fits is ",
                     usual_length(axis, count), ".");
  }
  return windows;
}

kernel::WindowAxis WindowPlan::place(int axis, std::int64_t length) const {
  const AxisPlan& along = plan(axis);
  std::int64_t count = 0;
  std::int64_t before = along.before;
  if (!same_) {
    const std::int64_t padded = multiply_add(axis, 1, multiply_add(axis, 1, length, before), along.after);
    if (padded >= along.span) count = (padded - along.span) / along.stride + 1;
  } else if (length > 0) {
    count = (length - 1) / along.stride + 1;
    before = std::max<std::int64_t>(multiply_add(axis, count - 1, along.stride, along.span) - length, 0) / 2;
  }
  return {length, count, along.size, count > 1 ? along.stride : 1, along.size > 1 ? along.dilation : 1, before};
}

std::int64_t WindowPlan::usual_length(int axis, std::int64_t count) const {
  const AxisPlan& along = plan(axis);
  if (same_) return multiply_add(axis, count, along.stride, 0);
  const std::int64_t covered = count == 0 ? 0 : multiply_add(axis, count - 1, along.stride, along.span);
  const std::int64_t padding = multiply_add(axis, 1, along.before, along.after);
  if (covered <= padding) {
    fail<ShapeError>(op_, "the windows along axis ", axis + 1, " of ", x_, " cover a length of ", covered,
                     ", of which a padding of ", along.before, " and ", along.after, " leaves nothing.");
  }
  return covered - padding;
}

std::int64_t WindowPlan::multiply_add(int axis, std::int64_t a, std::int64_t b, std::int64_t c) const {
  std::int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)) {
    const AxisPlan& along = plan(axis);
    fail<ShapeError>(op_, "along axis ", axis + 1, " of ", x_, ", a window of ", along.size, " with stride ",
                     along.stride, ", dilation ", along.dilation, " and padding ", along.before, " and ", along.after,
                     " overflows a 64-bit length.");
  }
  return result;
}

}  // namespace tapegrad::detail
