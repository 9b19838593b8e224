// What variances and normalizations are made of, in a form that neither overflows nor underflows.
#pragma once

#include <limits>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

struct DeviationOptions {
  bool centered = true;  // about the mean, or else about 0
  double least_unit = 0, greatest_unit = std::numeric_limits<double>::infinity();
};

/// `x` is `mean() + scaled * unit`. All but `scaled` have length 1 along the axes.
struct Deviations {
  Tensor scaled;
  Tensor unit;  // a constant power of two that is near the largest deviation, or 1 where that is near enough
  /// The mean is taken off in two parts, because one number cannot hold enough of a large one.
  Tensor rough_mean = {}, scaled_rest = {};

  Tensor mean() const;
};

Deviations deviations_of(const Tensor& x, const Axes& axes, const DeviationOptions& options);

}  // namespace tapegrad::detail
