// From the options of a convolution or a pooling to the places of its windows.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/window.hpp>

#include "device/windows.hpp"

namespace tapegrad::detail {

/// A number for each spatial axis, from the first.
using SpatialLengths = std::array<std::int64_t, 3>;

/// Checks that `x` is a floating `[batch, spatial..., channels]` with `rank` spatial axes.
void check_images(std::string_view op, const Tensor& x, int rank);

/// The names of `rank` spatial axes, for messages: "height, width".
std::string_view spatial_names(int rank);

/// `given` for each of `rank` axes. It must have one value or that many, each `least` or more.
SpatialLengths checked_per_axis(std::string_view op, std::string_view role, const PerAxis& given, int rank,
                                std::int64_t least);

/// Checked options, which place windows once the lengths are known. Errors name `op` and show `x`, its input.
class WindowPlan {
 public:
  WindowPlan(std::string_view op, const Tensor& x, const PerAxis& size, const PerAxis& stride, const Padding& padding,
             const PerAxis& dilation);

  /// The windows that fit in `x`.
  kernel::Windows over_input() const;

  /// Windows, one for each pixel of `x`, over an input of `lengths`, or of the usual lengths if it has none.
  kernel::Windows over_output(const PerAxis& lengths) const;

 private:
  struct AxisPlan {
    std::int64_t size, stride, dilation, span, before, after;
  };

  const AxisPlan& plan(int axis) const { return axes_[static_cast<std::size_t>(axis)]; }
  kernel::WindowAxis place(int axis, std::int64_t length) const;
  std::int64_t usual_length(int axis, std::int64_t count) const;

  /// `a * b + c`, unless that overflows.
  std::int64_t multiply_add(int axis, std::int64_t a, std::int64_t b, std::int64_t c) const;

  std::string_view op_;
  const Tensor& x_;
  int rank_;
  bool same_;
  std::array<AxisPlan, 3> axes_{};
};

}  // namespace tapegrad::detail
