#pragma once

#include <algorithm>
#include <cstdint>

#include <tapegrad/import/attributes.hpp>

namespace tapegrad::importer {

/// Whether `shape` has the rank and each length that `expected` fixes.
inline bool fits(const Shape& shape, const PartialShape& expected) {
  const auto allows = [](std::int64_t length, std::int64_t wanted) { return wanted < 0 || length == wanted; };
  return !expected || std::ranges::equal(shape, *expected, allows);
}

}  // namespace tapegrad::importer
