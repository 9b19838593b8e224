#include "import/keras/layers/windows.hpp"

#include <cctype>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/pooling.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/settings.hpp"

namespace tapegrad::importer::keras {

Layout::Layout(std::string_view data_format) : channels_first(data_format == "channels_first") {
  if (!channels_first && data_format != "channels_last") {
    unsupported(detail::message("with data_format \"", data_format, "\""));
  }
}

Tensor Layout::to_last(const Tensor& x) const { return channels_first ? moveaxis(x, 1, -1) : x; }
Tensor Layout::from_last(const Tensor& x) const { return channels_first ? moveaxis(x, -1, 1) : x; }

Padding padding_named(std::string name) {
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  if (name != "valid" && name != "same") unsupported("with padding \"" + name + "\"");
  return name == "same" ? Padding::same : Padding::valid;
}

Windows::Windows(const LayerBuilder& builder, int spatial_axes)
    : rank(spatial_axes),
      layout(builder),
      size(per_axis(builder["kernel_size"], rank)),
      strides(per_axis(builder["strides"], rank, {{1}})),
      dilation(per_axis(builder["dilation_rate"], rank, {{1}})),
      flips(builder.writer().backend == "theano") {
  builder.ignore("rank");
  const std::string name = builder["padding"].text("valid");
  padding = name == "causal" && rank == 1 ? Padding({PadWidth{dilation[0] * (size[0] - 1), 0}}) : padding_named(name);
  for (int axis = 0; axis < rank && padding.is_same(); ++axis) {
    if (strides[axis] > 1 || size[axis] % 2 == 0) refuse_other_backends(builder.writer(), "uneven padding");
  }
}

PartialShape Windows::kernel_shape(std::int64_t inputs, std::int64_t outputs) const {
  Integers shape = size;
  shape.push_back(inputs);
  shape.push_back(outputs);
  return shape;
}

Tensor Windows::oriented(const Tensor& kernel) const {
  return flips ? flip(kernel, detail::AxisSet::first(rank).list()) : kernel;
}

Tensor convolve(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  const int rank = kernel.rank() - 2, batch_axes = x.rank() - rank - 1;
  if (batch_axes <= 1) return (rank == 1 ? conv1d : rank == 2 ? conv2d : conv3d)(x, kernel, options);
  const Shape example(x.shape().begin() + batch_axes, x.shape().end());
  const Tensor y = convolve(reshape(x, detail::with_axis(example, 0, -1)), kernel, options);
  Shape shape = detail::with_length(Shape(x.shape().begin(), x.shape().begin() + batch_axes), 0, -1);
  for (int axis = 1; axis < y.rank(); ++axis) shape.push_back(y.shape()[axis]);
  return reshape(y, shape);
}

Tensor convolve_depthwise(const Tensor& x, const Tensor& kernel, ConvOptions options) {
  Shape grouped = kernel.shape();
  options.groups = std::exchange(grouped[-2], 1);
  grouped[-1] *= options.groups;
  return convolve(x, reshape(kernel, grouped), options);
}

Tensor pool(bool takes_largest, const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  const int rank = x.rank() - 2;
  if (takes_largest) return (rank == 1 ? max_pool1d : rank == 2 ? max_pool2d : max_pool3d)(x, window, options);
  return (rank == 1 ? avg_pool1d : rank == 2 ? avg_pool2d : avg_pool3d)(x, window, options);
}

void refuse_other_backends(const Writer& writer, std::string_view what) {
  // Keras 3 gives all its back ends TensorFlow's meaning.
  if (writer.is_keras3() || writer.backend.empty() || writer.backend == "tensorflow") return;
  unsupported(detail::message("with ", what, " as the back end \"", writer.backend, "\" has it"));
}

}  // namespace tapegrad::importer::keras
