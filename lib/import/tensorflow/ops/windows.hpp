// The attributes with which TensorFlow's ops slide a window over images.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <tapegrad/core/scalar.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/window.hpp>

#include "import/graph/graph.hpp"
#include "import/graph/kernel.hpp"

namespace tapegrad::importer::tensorflow {

/// Whether the node's `data_format` puts the channels right after the batch, instead of last.
bool has_channels_first(const Node& node);

/// `function(x, others...)`, for a function of floating tensors only and arguments that may be integers.
Tensor as_floating(const auto& function, const Tensor& x, const auto&... others) {
  if (is_floating(x.dtype())) return function(x, others...);
  return unchecked_cast(function(cast(x, float64), cast(others, float64)...), x.dtype());
}

/// A node's `data_format` and `padding`, for images with `rank` spatial axes.
class Sliding {
 public:
  Sliding(const Node& node, int rank);

  const std::string& op() const { return op_; }
  int rank() const { return rank_; }
  const Padding& padding() const { return padding_; }

  /// Views of images, from the node's format to channels last and back.
  Tensor to_last(const Tensor& x) const;
  Tensor from_last(const Tensor& y) const;

  /// A list with a number for each axis of the node's format, in the order that has the channels last.
  Shape to_last(std::string_view role, const Shape& list) const;

  /// The spatial part of such a list, whose other numbers must be 1. An empty list is all ones.
  Shape spatial(std::string_view role, const Shape& list) const;

  /// The windows over `x`, as `[batch, places..., elements of a window, channels]`. Both have the channels last.
  /// Padding holds `fill`.
  Tensor patches(const Tensor& x, const Shape& size, const Shape& stride, const Shape& dilation, Scalar fill) const;

 private:
  Padding read_padding(const Node& node) const;

  std::string op_;
  int rank_;
  bool channels_first_;
  Padding padding_;
};

}  // namespace tapegrad::importer::tensorflow
