// What the ops tell an export of their attributes.
#pragma once

#include <any>

#include "core/shapes.hpp"

namespace tapegrad::detail {

/// What the `settings()` of an op returned, such as an axis.
struct OpSettings {
  std::any value;
};

/// Along each axis of a whole, the places that a slice takes.
struct SliceRanges {
  Strides start, step, count;
};

}  // namespace tapegrad::detail
