// The geometry of the windows of a convolution or a pooling. A tap is a position within a window: a 3 by 3 window has
// 9.
#pragma once

#include <array>
#include <cstdint>

#include <tapegrad/core/shape.hpp>

namespace tapegrad::kernel {

/// `output` windows of `size` taps along an axis of length `input`.
struct WindowAxis {
  std::int64_t input = 1, output = 1, size = 1;
  std::int64_t stride = 1, dilation = 1, before = 0;

  /// The index in the input that a tap of a window reads. Outside [0, input), it is padding.
  std::int64_t place(std::int64_t window, std::int64_t tap) const { return window * stride - before + tap * dilation; }
};

/// Windows over `[batch, spatial..., channels]`. The spatial axes are the last `rank` of `axes`, so that kernels can
/// always work in three dimensions.
struct Windows {
  std::int64_t batch;
  int rank;
  std::array<WindowAxis, 3> axes = {};

  /// The pixels of the input and of the output, over the whole batch.
  std::int64_t inputs() const { return batch * axes[0].input * axes[1].input * axes[2].input; }
  std::int64_t outputs() const { return batch * axes[0].output * axes[1].output * axes[2].output; }
  std::int64_t taps() const { return axes[0].size * axes[1].size * axes[2].size; }

  WindowAxis& spatial(int axis) { return axes.end()[axis - rank]; }
  const WindowAxis& spatial(int axis) const { return axes.end()[axis - rank]; }

  Shape input_shape(std::int64_t channels) const { return shape(&WindowAxis::input, channels); }
  Shape output_shape(std::int64_t channels) const { return shape(&WindowAxis::output, channels); }

 private:
  Shape shape(std::int64_t WindowAxis::* length, std::int64_t channels) const {
    Shape lengths{batch};
    for (int axis = 0; axis < rank; ++axis) lengths.push_back(spatial(axis).*length);
    lengths.push_back(channels);
    return lengths;
  }
};

}  // namespace tapegrad::kernel
