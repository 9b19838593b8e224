// Resizing images, as `tf.image.resize` and `keras.ops.image.resize` do.
#pragma once

#include <cstdint>
#include <string>

#include <tapegrad/ops/resize.hpp>

namespace tapegrad::importer::keras {

/// Resamples `x[..., height, width, channels]`, which is floating unless the method is "nearest".
struct Resampling {
  Resampling(std::string interpolation, bool antialiases);

  Tensor operator()(const Tensor& x, std::int64_t height, std::int64_t width) const;

  std::string method;
  bool antialias;
  /// Of a bilinear one.
  PixelAlignment alignment = PixelAlignment::half_pixel;
};

/// The largest middle part of such images whose sides are as `height` to `width`.
Tensor cropped_to_ratio(const Tensor& x, std::int64_t height, std::int64_t width);

/// The same images with `value` on two sides, up to that ratio.
Tensor padded_to_ratio(const Tensor& x, std::int64_t height, std::int64_t width, double value);

}  // namespace tapegrad::importer::keras
