#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include <tapegrad/core/shape.hpp>

namespace tapegrad::detail {

/// The bytes of an array whose shape a file states, or nothing if they or its elements overflow a count.
inline std::optional<std::int64_t> stated_size(const Shape& shape, std::int64_t element_size) {
  const bool empty = std::ranges::count(shape, 0) > 0;
  std::int64_t product = empty ? 1 : element_size;
  for (const std::int64_t length : shape) {
    // No tensor has such lengths even if one of the others is 0.
    if (length > 0 && __builtin_mul_overflow(product, length, &product)) return std::nullopt;
  }
  return empty ? 0 : product;
}

}  // namespace tapegrad::detail
