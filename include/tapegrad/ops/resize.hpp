#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// How a value is read between pixels.
enum class Interpolation : std::uint8_t {
  bilinear,  ///< linear along each axis, for floating tensors
  nearest,   ///< a copy of one pixel, for any dtype
};

/// Where pixel `i` of `m` lies among the `n` pixels of the input.
enum class PixelAlignment : std::uint8_t {
  half_pixel,     ///< at `(i + 0.5) n / m - 0.5`, as in TensorFlow 2
  align_corners,  ///< at `i (n - 1) / (m - 1)`
  asymmetric,     ///< at `i n / m`, which `nearest` rounds down, as in TensorFlow 1
};

struct ResizeOptions {
  /// How a value is read between pixels.
  Interpolation method = Interpolation::bilinear;
  /// Where the new pixels lie among the old.
  PixelAlignment alignment = PixelAlignment::half_pixel;
};

/// Resamples `x[..., height, width, channels]` to `size`, which is `{height, width}` or has a length for any other
/// number of axes before the channels. It does not antialias.
TAPEGRAD_API Tensor resize(const Tensor& x, const Shape& size, const ResizeOptions& options = {});
// One number would resize the width alone, where a window of pooling serves every axis.
void resize(const Tensor& x, detail::Integer auto size, const ResizeOptions& options = {}) = delete;

}  // namespace tapegrad
