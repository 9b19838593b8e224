// What keeps float32 results right to their last few digits, on every device.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>

#include "device/formulas/portable.hpp"

namespace tapegrad::kernel {

/// Adding this many float32 terms one after another errs by at most a few parts in a million, even if all are equal.
/// A launcher whose kernel would add more runs that kernel in float64.
inline constexpr std::int64_t longest_plain_sum = 512;

/// A sum of squares below `floor` may have lost terms to underflow. Multiplying the elements by `rescue` brings such a
/// sum into range, and dividing them by it does so for a sum that overflowed. It is a power of two, so scaling is
/// exact.
template <std::floating_point T>
struct SumOfSquares {
  static constexpr T floor = sizeof(T) == 4 ? 0x1p-80 : 0x1p-900;
  static constexpr T rescue = sizeof(T) == 4 ? 0x1p100 : 0x1p600;
};

/// What to multiply a row by, given its mean and its variance plus epsilon, so that its squares are in range.
template <std::floating_point T>
TAPEGRAD_PORTABLE T rescue_for(T total, T mean) {
  if (!std::isfinite(total)) return 1 / SumOfSquares<T>::rescue;
  // A variance is the sum divided by the length, so the floor is lowered to allow for that. If the mean is 1 or more,
  // so small a variance means that the elements are equal, and scaling them up could overflow.
  return total < SumOfSquares<T>::floor * T(0x1p-30) && std::abs(mean) < 1 ? SumOfSquares<T>::rescue : T(1);
}

/// `sqrt(variance + epsilon)` for a row that has been multiplied by `rescue`, whose square may be out of range.
template <std::floating_point T>
TAPEGRAD_PORTABLE T rescaled_deviation(T variance, double epsilon, T rescue) {
  return std::hypot(std::sqrt(variance), static_cast<T>(std::sqrt(epsilon) * rescue));
}

/// For a probability above this, `1 - p` loses precision by cancellation.
inline constexpr double nearly_certain = 0.875;

}  // namespace tapegrad::kernel
