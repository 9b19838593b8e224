// Tensors whose elements fill their memory with the axes in another order, as a transpose's do. Work on them goes in
// the order of memory.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"

namespace tapegrad::kernel {

/// The axis at each place, from the outermost in memory.
using AxisOrder = std::array<std::size_t, max_rank>;

AxisOrder order_in_memory(const Shape& shape, const detail::Strides& strides);

/// A shape or strides with the axes in `order`.
template <class PerAxis>
PerAxis in_order(const PerAxis& values, const AxisOrder& order) {
  PerAxis moved = values;
  for (std::size_t place = 0; place < values.size(); ++place) moved[place] = values.begin()[order[place]];
  return moved;
}

/// The order in which `x` is contiguous, if there is one and it is not the usual one.
std::optional<AxisOrder> permutation_of(const Tensor& x);

/// An uninitialized tensor with the shape, device and layout of `x`, which has a permutation.
Tensor allocate_permuted(std::string_view op, const Tensor& x, DType dtype);

}  // namespace tapegrad::kernel
