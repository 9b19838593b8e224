#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "import/graph/element_type.hpp"
#include "import/graph/value.hpp"

namespace tapegrad::importer {

/// The value, on the default device, whose little-endian, row-major elements of `type` are written by `fill`. It is
/// widened to `dtype_for(type)`, which must exist. The caller has checked the size against what the file holds.
Value decode_elements(ElementType type, const Shape& shape, const std::function<void(std::span<std::byte>)>& fill);

/// Writes the elements of a real tensor as a file holds them, in `width` bytes each: narrow integers keep the low ones.
void encode_elements(const Tensor& x, std::size_t width, std::span<std::byte> bytes);

}  // namespace tapegrad::importer
