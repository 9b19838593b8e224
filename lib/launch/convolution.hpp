#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/convolution.hpp"

namespace tapegrad::kernel {

/// The result of `pass`, from operands in the order that it lists them.
Tensor convolve(std::string_view op, ConvolutionPass pass, const Convolution& sizes, const Tensor& first,
                const Tensor& second);

}  // namespace tapegrad::kernel
