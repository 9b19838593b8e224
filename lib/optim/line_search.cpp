// Steps grow until an acceptable one is bracketed, and then the bracket shrinks around it.
#include "optim/line_search.hpp"

#include <algorithm>
#include <cmath>

namespace tapegrad::detail {
namespace {

constexpr double least_decrease = 1e-4;  // as a share of what the first slope promises
constexpr double steepest_slope = 0.9;   // as a share of the first slope

bool is_finite(const LinePoint& point) { return std::isfinite(point.loss) && std::isfinite(point.slope); }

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

double step_beyond(const LinePoint& earlier, const LinePoint& best) {
  return std::lerp(earlier.step, best.step, std::clamp(cubic_minimum(earlier, best, 10), 2.0, 10.0));
}

// Keeping clear of both ends makes every trial shrink the bracket.
double step_between(const LinePoint& best, const LinePoint& bound) {
  const double blind = best.step == 0 ? 0.1 : 0.5;
  const double share = is_finite(bound) ? cubic_minimum(best, bound, blind) : blind;
  return std::lerp(best.step, bound.step, std::clamp(share, 0.1, 0.9));
}

}  // namespace

std::optional<double> search_line(const LinePoint& start, const std::function<LinePoint(double)>& probe,
                                  std::int64_t max_trials) {
  if (!is_finite(start) || start.slope >= 0) return std::nullopt;
  LinePoint best = start;
  LinePoint earlier = start;
  std::optional<LinePoint> bound;  // the loss falls from `best` towards this, and has a minimum between them
  double step = 1;
  for (std::int64_t trial = 0; trial < max_trials; ++trial) {
    const LinePoint point = probe(step);
    if (!is_finite(point) || point.loss > std::min(best.loss, start.loss + least_decrease * step * start.slope)) {
      bound = point;
    } else if (std::abs(point.slope) <= -steepest_slope * start.slope) {
      return step;
    } else {
      if ((point.slope > 0) == (step > best.step)) bound = best;
      earlier = best;
      best = point;
    }
    step = bound ? step_between(best, *bound) : step_beyond(earlier, best);
    if (step == best.step || (bound && step == bound->step)) break;
  }
  return best.loss < start.loss ? std::optional(best.step) : std::nullopt;
}

}  // namespace tapegrad::detail
