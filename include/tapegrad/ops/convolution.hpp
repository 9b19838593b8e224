// Convolutions of floating tensors whose channels come last. As in every neural network, kernels are not flipped.
#pragma once

#include <cstdint>

#include <tapegrad/core/detail/named_only.hpp>
#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/window.hpp>

namespace tapegrad {

struct ConvOptions {
  detail::NamedOnly named_only = {};
  /// The distance between windows.
  PerAxis stride = 1;
  /// The zeros around the input.
  Padding padding = Padding::valid;
  /// The distance between the elements of a window.
  PerAxis dilation = 1;
  /// Cuts both sets of channels into this many runs, each convolved by itself. One per input channel is depthwise.
  std::int64_t groups = 1;
};

/// Convolves `x[batch, width, in]` with `kernel[width, in / groups, out]`.
TAPEGRAD_API Tensor conv1d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

/// Convolves `x[batch, height, width, in]` with `kernel[height, width, in / groups, out]`.
TAPEGRAD_API Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

/// Convolves `x[batch, depth, height, width, in]` with `kernel[depth, height, width, in / groups, out]`.
TAPEGRAD_API Tensor conv3d(const Tensor& x, const Tensor& kernel, const ConvOptions& options = {});

/// The options of the convolution that is transposed, and the size of its input.
struct ConvTransposeOptions {
  detail::NamedOnly named_only = {};
  /// As in `ConvOptions`.
  PerAxis stride = 1;
  Padding padding = Padding::valid;
  PerAxis dilation = 1;
  std::int64_t groups = 1;
  /// The spatial lengths of the result, of which a stride allows several. By default they are the least, or with
  /// `Padding::same` those of `x` times the stride.
  PerAxis output_size = {};
};

/// The transpose of `conv1d` with the same kernel, from `x[batch, width, out]` to `in` channels.
TAPEGRAD_API Tensor conv1d_transpose(const Tensor& x, const Tensor& kernel, const ConvTransposeOptions& options = {});

/// The transpose of `conv2d` with the same kernel, from `x[batch, height, width, out]` to `in` channels.
TAPEGRAD_API Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvTransposeOptions& options = {});

/// The transpose of `conv3d` with the same kernel, from `x[batch, depth, height, width, out]` to `in` channels.
TAPEGRAD_API Tensor conv3d_transpose(const Tensor& x, const Tensor& kernel, const ConvTransposeOptions& options = {});

}  // namespace tapegrad
