#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "core/block.hpp"

namespace tapegrad::kernel {

Tensor allocate_on_gpu(std::string_view op, const Shape& shape, DType dtype, Device device);

/// An uninitialized contiguous tensor. Errors name `op`.
inline Tensor allocate(std::string_view op, const Shape& shape, DType dtype, Device device) {
  return device.is_cpu() ? detail::allocate_on_host(op, shape, dtype) : allocate_on_gpu(op, shape, dtype, device);
}

/// An uninitialized tensor of `shape`, with the dtype and device of `like`.
inline Tensor allocate(std::string_view op, const Shape& shape, const Tensor& like) {
  return allocate(op, shape, like.dtype(), like.device());
}

}  // namespace tapegrad::kernel
