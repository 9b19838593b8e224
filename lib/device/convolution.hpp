#pragma once

#include <cstdint>

#include <tapegrad/core/dtype.hpp>

#include "device/windows.hpp"

namespace tapegrad::kernel {

/// The sizes of a convolution from `[batch, spatial..., in]` to `[batch, spatial..., out]`, whose kernel is
/// `[spatial..., in / groups, out]`.
struct Convolution {
  Windows windows;
  std::int64_t in, out, groups;
};

/// A pass computes one of a convolution's three tensors, or its gradient, from the other two.
enum class ConvolutionPass : std::uint8_t {
  forward,    // the output, from the input and the kernel
  by_input,   // the input, from the output and the kernel
  by_kernel,  // the kernel, from the input and the output
};

/// One pass over contiguous floating tensors, none of them empty.
struct ConvolutionTask {
  ConvolutionPass pass;
  DType dtype;
  Convolution sizes;
  const void* first;
  const void* second;
  void* result;
};

}  // namespace tapegrad::kernel
