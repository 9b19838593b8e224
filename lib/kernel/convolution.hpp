#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "kernel/windows.hpp"

namespace tapegrad::kernel {

/// The sizes of a convolution from `[batch, spatial..., in]` to `[batch, spatial..., out]`, whose kernel is
/// `[spatial..., in / groups, out]`.
struct Convolution {
  Windows windows;
  std::int64_t in, out, groups;
};

/// Any two of a convolution's three tensors give the third, or a gradient that has its shape.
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

/// The result of `pass`, from operands in the order that it lists them.
Tensor convolve(std::string_view op, ConvolutionPass pass, const Convolution& sizes, const Tensor& first,
                const Tensor& second);

}  // namespace tapegrad::kernel
