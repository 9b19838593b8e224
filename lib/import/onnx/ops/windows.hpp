// The attributes with which ONNX's ops slide a window over `[batch, channels, spatial...]`.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include <tapegrad/ops/window.hpp>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

/// The lengths of the axes after the first two, of which `x` must have one at least.
Shape spatial_lengths(std::string_view op, const Tensor& x);

/// The number of pixels in an image of these lengths, which a file may have chosen, and so must be within reason.
std::int64_t checked_pixels(std::string_view op, const Shape& lengths);

/// `count` windows along an axis of `length` pixels. The first begins `before` its start.
struct WindowAxis {
  std::int64_t length, count, size, stride, dilation, before, after;

  std::int64_t span() const { return (size - 1) * dilation + 1; }
  /// From the start of the first window to the end of the last.
  std::int64_t covered() const { return (count - 1) * stride + span(); }
  /// How far the last window reaches past the end of the axis, which is negative if it stops short.
  std::int64_t overhang() const { return covered() - before - length; }
};

/// The windows along each spatial axis.
class Windows {
 public:
  std::size_t rank() const { return rank_; }
  std::span<const WindowAxis> axes() const { return {axes_.data(), rank_}; }
  void push_back(const WindowAxis& axis) { axes_.at(rank_++) = axis; }

  /// One number of each axis.
  Shape each(std::int64_t WindowAxis::* number) const;
  /// The padding that leaves room for just these windows, on one to three axes.
  Padding padding() const;

 private:
  std::array<WindowAxis, max_rank> axes_{};
  std::size_t rank_ = 0;
};

class Sliding {
 public:
  explicit Sliding(const Node& node);

  const std::string& op() const { return op_; }

  /// The windows of `size` that fit in images of `lengths`.
  Windows over(const Shape& lengths, const Shape& size) const;

  /// Windows of `size` in these `counts`, over the images that a transposed op gives.
  Windows under(const Shape& counts, const Shape& size) const;

 private:
  enum class AutoPad : std::uint8_t { off, valid, same_upper, same_lower };

  static AutoPad read_auto_pad(const Node& node);
  bool is_same() const { return auto_pad_ == AutoPad::same_upper || auto_pad_ == AutoPad::same_lower; }
  void check(const Shape& lengths, const Shape& size) const;
  void check_list(std::string_view name, std::span<const std::int64_t> list, std::size_t count,
                  std::int64_t least) const;
  WindowAxis as_stated(std::size_t axis, const Shape& size) const;
  void share_padding(WindowAxis& axis, std::int64_t total) const;

  std::string op_;
  std::vector<std::int64_t> strides_, dilations_, pads_, output_padding_, output_shape_;
  AutoPad auto_pad_;
  bool rounds_up_;
};

}  // namespace tapegrad::importer::onnx
