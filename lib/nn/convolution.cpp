#include <algorithm>

#include <tapegrad/nn/convolution.hpp>
#include <tapegrad/ops/arithmetic.hpp>

#include "nn/layer.hpp"
#include "ops/window_plan.hpp"

namespace tapegrad::nn {
namespace {

using detail::checked_per_axis;
using detail::fail;

Shape kernel_shape(std::string_view layer, int rank, const PerAxis& window, std::int64_t rows, std::int64_t columns) {
  const detail::SpatialLengths lengths = checked_per_axis(layer, "window", window, rank, 1);
  Shape shape(lengths.begin(), lengths.begin() + rank);
  shape.push_back(rows);
  shape.push_back(columns);
  return shape;
}

Variable new_kernel(std::string_view layer, int rank, std::int64_t inputs, std::int64_t outputs, const PerAxis& window,
                    const ConvOptions& options) {
  detail::check_windows(layer, rank, options.stride, options.padding, options.dilation);
  const std::int64_t groups = detail::checked_count(layer, "groups", options.groups);
  if (inputs % groups != 0 || outputs % groups != 0) {
    fail<ValueError>(layer, "the ", groups, " groups must divide both the ", inputs, " input channels and the ",
                     outputs, " output channels.");
  }
  return detail::new_weight(layer, "kernel", kernel_shape(layer, rank, window, inputs / groups, outputs),
                            options.kernel_initializer, options.dtype);
}

Variable new_kernel(std::string_view layer, int rank, std::int64_t inputs, std::int64_t outputs, const PerAxis& window,
                    const ConvTransposeOptions& options) {
  detail::check_windows(layer, rank, options.stride, options.padding, options.dilation);
  if (!options.output_padding.values().empty()) {
    const auto extra = checked_per_axis(layer, "output_padding", options.output_padding, rank, 0);
    const auto strides = checked_per_axis(layer, "stride", options.stride, rank, 1);
    if (!std::equal(extra.begin(), extra.begin() + rank, strides.begin(), std::less{})) {
      fail<ValueError>(layer, "the output_padding ", options.output_padding.values(), " must be less than the stride ",
                       options.stride.values(), ".");
    }
  }
  return detail::new_weight(layer, "kernel", kernel_shape(layer, rank, window, outputs, inputs),
                            options.kernel_initializer, options.dtype);
}

std::optional<Variable> new_bias(std::string_view layer, std::int64_t outputs, const auto& options) {
  return detail::new_weight_if(options.use_bias, layer, "bias", outputs, options.bias_initializer, options.dtype);
}

Tensor run(std::string_view name, const auto& layer, const Tensor& x, std::string_view leading, std::int64_t inputs,
           const auto& convolve) {
  detail::check_like_weight(name, x, layer.kernel);
  detail::check_layout(name, x, leading, inputs);
  return detail::in_name_of(name, [&] { return layer.bias ? convolve() + *layer.bias : convolve(); });
}

std::int64_t along(const Shape& values, int axis) { return values.empty() ? 0 : values[values.size() == 1 ? 0 : axis]; }

}  // namespace

Conv1D::Conv1D(std::int64_t inputs, std::int64_t outputs, const PerAxis& window, const ConvOptions& options)
    : kernel(new_kernel("Conv1D", 1, inputs, outputs, window, options)),
      bias(new_bias("Conv1D", outputs, options)),
      options_{.stride = options.stride,
               .padding = options.padding,
               .dilation = options.dilation,
               .groups = options.groups} {}

Tensor Conv1D::operator()(const Tensor& x, Mode /*mode*/) const {
  return run("Conv1D", *this, x, "batch, width", kernel.shape()[-2] * options_.groups,
             [&] { return conv1d(x, kernel, options_); });
}

void Conv1D::members(Members& visit) {
  visit("kernel", kernel);
  visit("bias", bias);
}

Conv2D::Conv2D(std::int64_t inputs, std::int64_t outputs, const PerAxis& window, const ConvOptions& options)
    : kernel(new_kernel("Conv2D", 2, inputs, outputs, window, options)),
      bias(new_bias("Conv2D", outputs, options)),
      options_{.stride = options.stride,
               .padding = options.padding,
               .dilation = options.dilation,
               .groups = options.groups} {}

Tensor Conv2D::operator()(const Tensor& x, Mode /*mode*/) const {
  return run("Conv2D", *this, x, "batch, height, width", kernel.shape()[-2] * options_.groups,
             [&] { return conv2d(x, kernel, options_); });
}

void Conv2D::members(Members& visit) {
  visit("kernel", kernel);
  visit("bias", bias);
}

Conv2DTranspose::Conv2DTranspose(std::int64_t inputs, std::int64_t outputs, const PerAxis& window,
                                 const ConvTransposeOptions& options)
    : kernel(new_kernel("Conv2DTranspose", 2, inputs, outputs, window, options)),
      bias(new_bias("Conv2DTranspose", outputs, options)),
      options_{.stride = options.stride, .padding = options.padding, .dilation = options.dilation},
      output_padding_(options.output_padding) {}

// Keras's lengths, and PyTorch's where the padding is given in numbers.
PerAxis Conv2DTranspose::output_size(const Tensor& x) const {
  const Padding& padding = options_.padding;
  const bool has_extra = !output_padding_.values().empty();
  if (!has_extra && (padding.is_same() || !padding.before().empty())) return {};
  Shape lengths;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t count = x.shape()[axis + 1], stride = along(options_.stride.values(), axis);
    const std::int64_t span = (kernel.shape()[axis] - 1) * along(options_.dilation.values(), axis) + 1;
    const std::int64_t last =
        padding.is_same() ? span % 2 : span - along(padding.before(), axis) - along(padding.after(), axis);
    const std::int64_t tail = has_extra ? last + along(output_padding_.values(), axis) : std::max(last, stride);
    lengths.push_back(count == 0 ? 0 : (count - 1) * stride + tail);
  }
  return lengths;
}

Tensor Conv2DTranspose::operator()(const Tensor& x, Mode /*mode*/) const {
  return run("Conv2DTranspose", *this, x, "batch, height, width", kernel.shape()[-1], [&] {
    return conv2d_transpose(x, kernel,
                            {.stride = options_.stride,
                             .padding = options_.padding,
                             .dilation = options_.dilation,
                             .output_size = output_size(x)});
  });
}

void Conv2DTranspose::members(Members& visit) {
  visit("kernel", kernel);
  visit("bias", bias);
}

}  // namespace tapegrad::nn
