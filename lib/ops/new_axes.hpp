#pragma once

#include "core/checks.hpp"

namespace tapegrad::detail {

/// Distinct `axes` of the tensor that `x` becomes by gaining them.
inline AxisSet checked_new_axes(std::string_view op, const Tensor& x, const Axes& axes) {
  check_defined(op, x);
  if (axes.is_all()) fail<IndexError>(op, "new axes must be listed, so they cannot be Axes::all().");
  const int rank = x.rank() + static_cast<int>(axes.size());
  if (rank > max_rank)
    fail<ShapeError>(op, "the rank is at most ", max_rank, ", so ", x, " cannot gain axes ", axes, ".");
  AxisSet set;
  for (const std::int64_t given : axes) {
    if (given < -rank || given >= rank) {
      fail<IndexError>(op, "axis ", given, " is out of range for ", x, ", where new axes are ", -rank, " to ", rank - 1,
                       ".");
    }
    const auto axis = static_cast<int>(given < 0 ? given + rank : given);
    if (set.contains(axis)) fail<IndexError>(op, "axes ", axes, " name the new axis ", axis, " twice.");
    set.insert(axis);
  }
  return set;
}

}  // namespace tapegrad::detail
