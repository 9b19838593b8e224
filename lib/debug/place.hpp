// Where an element is in a tensor, for messages.
#pragma once

#include <cstdint>
#include <string>

#include "core/fail.hpp"
#include "core/shapes.hpp"

namespace tapegrad::detail {

/// The index along each axis of the element that is `offset` from the first in row-major order.
inline Shape place_of(std::int64_t offset, const Shape& shape) {
  Shape place = shape;
  for (int axis = rank_of(shape); axis-- > 0; offset /= shape[axis]) place[axis] = offset % shape[axis];
  return place;
}

/// " at [1, 0]", or nothing for the one element of rank 0.
inline std::string at_place(const Shape& place) { return place.empty() ? "" : message(" at ", place); }

}  // namespace tapegrad::detail
