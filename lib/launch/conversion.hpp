// Refusing to convert an element to an integer type that cannot hold it.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// Throws a `ValueError` unless every element of `x`, once truncated, is from `least` to `most`. It waits for a GPU.
void check_range(std::string_view op, const Tensor& x, std::int64_t least, std::int64_t most);

/// The same for the range of `dtype`, if that is an integer type. A GPU reports the error at its next synchronization,
/// so `op` has static storage.
void check_fits(std::string_view op, const Tensor& x, DType dtype);

}  // namespace tapegrad::kernel
