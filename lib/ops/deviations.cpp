#include "ops/deviations.hpp"

#include <algorithm>
#include <array>
#include <cfloat>

#include "core/readout.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

Tensor power_of_two_below(const Tensor& x) {
  return (x - nextafter(x, 0)) / (x.dtype() == float32 ? FLT_EPSILON : DBL_EPSILON);
}

// Chooses a rough mean and a unit. What overflows on the way stays inside, where a check of numerics does not meet it.
struct OriginAndUnit : builtin::Discrete<OriginAndUnit> {
  static constexpr std::string_view name = "origin_and_unit";
  Axes axes;
  detail::DeviationOptions options;

  auto settings() const { return std::pair(axes, options); }

  std::array<Tensor, 2> compute(const Tensor& x) const {
    if (!options.centered) {
      const Tensor unit = unit_for(max(abs(x), axes, keepdims));
      return {zeros_like(unit), unit};
    }
    const Tensor lowest = min(x, axes, keepdims);
    const Tensor highest = max(x, axes, keepdims);
    const Tensor half_range = highest / 2 - lowest / 2;
    const Tensor average = mean(x, axes, keepdims);
    // Clipping makes the mean of equal values exact. No distance from the middle of the range can overflow.
    const Tensor is_safe = isfinite(average + 2 * half_range);
    return {where(is_safe, clip(average, lowest, highest), lowest + half_range), unit_for(half_range)};
  }

  Tensor unit_for(const Tensor& size) const {
    const double least_normal = size.dtype() == float32 ? FLT_MIN : DBL_MIN;
    return power_of_two_below(clip(size, std::max(options.least_unit, least_normal), options.greatest_unit));
  }

  static constexpr auto output_axis = detail::axis_if_as_long;
  void batched(const BatchedCall& call) const {
    const Tensor& example = *detail::BatchedCallAccess::state(call).logical[0];
    const OriginAndUnit op{{}, detail::checked_axes(name, example, axes).shifted().list(), options};
    detail::run_on_batch(call, &op);
  }
};

// Asking a GPU would cost more than dividing by the unit.
bool can_do_without(const Tensor& unit) {
  const detail::ReadoutListener changes_no_result;
  return detail::may_look_at(unit) && !detail::holds_anywhere(!(unit > 0x1p-12 && unit < 0x1p12));
}

}  // namespace

Tensor detail::Deviations::mean() const { return rough_mean + scaled_rest * unit; }

detail::Deviations detail::deviations_of(const Tensor& x, const Axes& axes, const DeviationOptions& options) {
  if (x.size() == 0) {
    const Tensor nans = mean(x, axes, keepdims);
    return {x, ones_like(nans), nans, nans};
  }
  auto [origin, unit] = run_op(OriginAndUnit{{}, axes, options}, x);
  Tensor scaled = options.centered ? x - origin : x;
  if (can_do_without(unit)) {
    unit = ones_like(unit);
  } else {
    scaled = std::move(scaled) * (1 / unit);  // exact, and unlike a quotient it has no pole to look for
  }
  if (!options.centered) return {scaled, unit};
  const Tensor rest = mean(scaled, axes, keepdims);
  return {std::move(scaled) - rest, unit, origin, rest};
}

detail::OpList detail::deviations_ops() { return list_ops<OriginAndUnit>(); }

}  // namespace tapegrad
