// Tensors that are zero but for some regions, as the gradients of slices are.
//
// They are deferred: adding one to another tensor costs only its regions, which keeps the gradient of a loop over
// slices linear. Any other op sees the dense tensor.
#pragma once

#include <cstdint>

#include "core/shapes.hpp"

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// Zeros of `shape`, with `values` at `offset` and `strides` in their row-major layout.
Tensor sparse_region(const Tensor& values, const Shape& shape, const detail::Strides& strides, std::int64_t offset);

/// `a + b` if one is sparse and both have one shape, or else undefined. `reusable` is as for `map`.
Tensor add_sparse(const Tensor& a, const Tensor& b, unsigned reusable);

}  // namespace tapegrad::kernel
