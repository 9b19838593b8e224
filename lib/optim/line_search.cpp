// Steps grow until an acceptable one is bracketed, and then the bracket shrinks around it.
#include "optim/line_search.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tapegrad::detail {
namespace {

constexpr double wolfe_c1 = 1e-4;  // a fraction of the decrease that the first slope predicts
constexpr double wolfe_c2 = 0.9;   // a fraction of the first slope

bool is_finite(const LinePoint& point) { return std::isfinite(point.loss) && std::isfinite(point.slope); }

bool are_far_apart(double step, double other) { return std::max(step, other) > 100 * std::min(step, other); }

// Where the cubic through both points has its minimum, with `a` at 0 and `b` at 1, or else `otherwise`. The loss must
// fall from `a` towards `b`.
double cubic_minimum(const LinePoint& a, const LinePoint& b, double otherwise) {
  const double width = b.step - a.step;
  const double fall = -a.slope * width;
  // In units of that fall, the cubic is -u + square * u^2 + cube * u^3.
  const double rise = (b.loss - a.loss) / fall;
  const double cube = b.slope * width / fall - 1 - 2 * rise;
  const double square = rise + 1 - cube;
  const double place = 1 / (square + std::sqrt(square * square + 3 * cube));
  return place > 0 && std::isfinite(place) ? place : otherwise;
}

// The largest factor between one trial's step and the next: 10, 10, 100, 1e4, 1e8 and so on up to 1e64, so that a step
// of any magnitude is soon found.
double reach_after(std::int64_t trial) {
  return std::pow(10.0, std::min(std::exp2(static_cast<double>(std::max<std::int64_t>(trial - 1, 0))), 64.0));
}

double step_beyond(const LinePoint& earlier, const LinePoint& best, double reach) {
  // If the slope has hardly changed, the losses differ too little for a cubic fit.
  const double flattening = 1 - best.slope / earlier.slope;
  const double place = flattening < 1e-3 ? 1 / std::max(flattening, 0.0) : cubic_minimum(earlier, best, reach);
  return std::min(std::lerp(earlier.step, best.step, std::clamp(place, 2.0, reach)), DBL_MAX);
}

// Keeping clear of both ends makes every trial shrink the bracket.
double step_between(const LinePoint& best, const LinePoint& bound, double reach) {
  const double geometric_mean = std::sqrt(best.step) * std::sqrt(bound.step);
  if (geometric_mean > 0 && are_far_apart(best.step, bound.step)) return geometric_mean;
  const double least = best.step == 0 ? 1 / reach : 0.1;
  const double blind = best.step == 0 ? least : 0.5;
  const double share = is_finite(bound) ? cubic_minimum(best, bound, blind) : blind;
  return std::lerp(best.step, bound.step, std::clamp(share, least, 0.9));
}

}  // namespace

std::optional<double> search_line(const LinePoint& start, const std::function<LinePoint(double)>& probe,
                                  std::int64_t max_trials, double noise) {
  if (!is_finite(start) || start.slope >= 0) return std::nullopt;
  LinePoint best = start;
  LinePoint earlier = start;
  std::optional<LinePoint> bound;  // the loss falls from `best` towards this, and has a minimum between them
  double step = 1;
  for (std::int64_t trial = 0; trial < max_trials; ++trial) {
    const LinePoint point = probe(step);
    const bool is_low = point.loss <= std::min(best.loss, start.loss + wolfe_c1 * step * start.slope);
    const bool is_flat = std::abs(point.slope) <= -wolfe_c2 * start.slope;
    const bool is_too_short = !is_flat && point.slope < 0 && std::abs(point.loss - start.loss) <= noise;
    // Stop when the predicted decrease is lost in rounding, or when the bracket is too narrow to give a new point.
    if (is_flat && !is_low && -step * start.slope <= noise) break;
    if (bound && point.loss == best.loss && point.slope == best.slope && !are_far_apart(step, bound->step)) break;
    if (!is_finite(point) || !(is_low || is_too_short)) {
      bound = point;
    } else if (is_flat) {
      return step;
    } else {
      if ((point.slope > 0) == (step > best.step)) bound = best;
      earlier = best;
      best = point;
    }
    step = bound ? step_between(best, *bound, reach_after(trial)) : step_beyond(earlier, best, reach_after(trial));
    if (step == best.step || (bound && step == bound->step)) break;
  }
  return best.loss < start.loss ? std::optional(best.step) : std::nullopt;
}

}  // namespace tapegrad::detail
