// Operands in the layouts that the strided kernels tell apart.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "core/block.hpp"
#include "gpu.hpp"
#include "launch/allocate.hpp"

namespace tapegrad::testing {

inline constexpr std::array every_dtype{float32, float64, int32, int64, uint8, boolean};

/// Where the elements of a view lie in a vector.
struct Placement {
  detail::Strides strides;
  std::int64_t offset = 0;

  Tensor in(const Tensor& memory, const Shape& shape) const {
    return detail::make_view(memory, shape, strides, offset);
  }
};

/// A vector on the CPU of numbers from 0 up to 100, or of booleans.
inline Tensor memory_of(std::int64_t size, DType dtype, std::uint64_t seed) {
  return dtype == boolean ? noise({size}, int32, seed, 0, 2) == 1 : noise({size}, dtype, seed, 0, 100);
}

/// A vector on the CPU of exactly these elements.
template <class T>
Tensor vector_of(const std::vector<T>& elements) {
  Tensor result = kernel::allocate("test", {elements.size()}, dtype_of<T>, Device::cpu());
  std::copy(elements.begin(), elements.end(), detail::data_of<T>(result));
  return result;
}

}  // namespace tapegrad::testing
