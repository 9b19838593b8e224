#pragma once

#include <optional>

#include "core/shapes.hpp"

namespace tapegrad::detail {

/// The strides that give a strided array, which is not empty, another shape, if each new axis lies within a run of old
/// ones that are evenly spaced.
inline std::optional<Strides> reshaped_strides(const Shape& old_shape, const Strides& old_strides, const Shape& shape) {
  Strides strides{};
  std::size_t old_axis = old_shape.size();
  std::int64_t stride = 1;
  std::int64_t unused = 1;  // how much of the current run no new axis has taken
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (unused % shape[axis] != 0) {
      const std::int64_t length = old_shape[--old_axis];
      if (length == 1) continue;
      if (unused == 1) stride = old_strides[old_axis];
      if (old_strides[old_axis] != stride * unused) return std::nullopt;
      unused *= length;
    }
    strides[axis] = stride;
    stride *= shape[axis];
    unused /= shape[axis];
  }
  return strides;
}

}  // namespace tapegrad::detail
