#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace tapegrad::detail {

/// A loss and its derivative, at some distance along a line.
struct LinePoint {
  double step;
  double loss;
  double slope;
};

/// A step that meets the strong Wolfe conditions (c1 = 1e-4, c2 = 0.9), trying 1 first. If `max_trials` run out, as at
/// a kink, it is the best step that meets the first condition and lowers the loss, if there was one.
/// Losses within `noise` of each other may differ by rounding alone.
std::optional<double> search_line(const LinePoint& start, const std::function<LinePoint(double step)>& probe,
                                  std::int64_t max_trials, double noise);

}  // namespace tapegrad::detail
