// Where a layer has its channels, and how it slides a window over the other axes.
#pragma once

#include <string>
#include <string_view>

#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/pooling.hpp>

#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

/// A `data_format`. The ops of the library take their channels last.
struct Layout {
  explicit Layout(std::string_view data_format);
  explicit Layout(const LayerBuilder& builder) : Layout(builder["data_format"].text("channels_last")) {}

  Tensor to_last(const Tensor& x) const;
  Tensor from_last(const Tensor& x) const;
  int first_spatial_axis() const { return channels_first ? 2 : 1; }

  bool channels_first;
};

/// "valid" or "same", in either case.
Padding padding_named(std::string name);

/// The settings of a layer that convolves.
struct Windows {
  Windows(const LayerBuilder& builder, int spatial_axes);

  /// The shape of a kernel from `inputs` to `outputs` channels.
  PartialShape kernel_shape(std::int64_t inputs, std::int64_t outputs) const;
  /// A stored kernel as `convolve` takes it.
  Tensor oriented(const Tensor& kernel) const;
  ConvOptions options(std::int64_t groups = 1) const { return {{}, strides, padding, dilation, groups}; }

  int rank;
  Layout layout;
  Integers size, strides, dilation;
  Padding padding = Padding::valid;
  /// Theano's convolutions are true ones.
  bool flips;
};

/// Convolves along as many axes as `kernel` has, with the channels last. `x` may have several batch axes.
Tensor convolve(const Tensor& x, const Tensor& kernel, const ConvOptions& options);

/// The same for each channel apart, with `kernel[window..., channels, multiplier]`.
Tensor convolve_depthwise(const Tensor& x, const Tensor& kernel, ConvOptions options);

/// The largest or else the mean of each window of `x[batch, spatial..., channels]`.
Tensor pool(bool takes_largest, const Tensor& x, const PerAxis& window, const PoolingOptions& options);

/// Refuses a file that a back end other than TensorFlow wrote, since those pad or lay out `what` in ways of their own.
void refuse_other_backends(const Writer& writer, std::string_view what);

}  // namespace tapegrad::importer::keras
