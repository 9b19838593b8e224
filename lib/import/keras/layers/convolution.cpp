// Convolutions, and locally connected layers.
#include <algorithm>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/einsum.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/activation.hpp"
#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"

namespace tapegrad::importer::keras {
namespace {

// Declares the bias, and puts it, the activation and the layout around `product`, which has its channels last.
Layer with_bias_and_activation(LayerBuilder& builder, const Windows& windows, std::int64_t filters,
                               std::function<Tensor(const Call&, const Tensor&)> product) {
  const Weight bias = optional_bias(builder, Integers{filters});
  const int channels = windows.layout.channels_first ? -1 - windows.rank : -1;
  return {
      .forward = [=, product = std::move(product), activation = activation_of(builder)](const Call& call) -> Outputs {
        const Tensor x = floating_input(call);
        Tensor y = product(call, channels == -1 ? x : moveaxis(x, channels, -1));
        if (bias) y += call[bias];
        // A softmax runs along the last axis, wherever the channels are.
        return activation(call, channels == -1 ? std::move(y) : moveaxis(y, -1, channels));
      }};
}

// Keras 2 stores `groups` for layers that have no use for it.
void refuse_groups(const LayerBuilder& builder) {
  if (builder["groups"].count(1) != 1) unsupported("with groups");
}

Layer convolution(LayerBuilder& builder) {
  accept_merged_lora(builder);
  const Windows windows(builder, spatial_rank(builder));
  const std::int64_t filters = builder["filters"].count();
  const ConvOptions options = windows.options(builder["groups"].count(1));
  const Weight kernel = builder.weight("kernel", windows.kernel_shape(-1, filters));
  return with_bias_and_activation(builder, windows, filters, [=](const Call& call, const Tensor& x) {
    return convolve(x, windows.oriented(call[kernel]), options);
  });
}

Layer depthwise(LayerBuilder& builder) {
  refuse_other_backends(builder.writer(), "its kernel");
  refuse_groups(builder);
  const Windows windows(builder, spatial_rank(builder));
  const Weight kernel = builder.weight(builder.writer().is_keras3() ? "kernel" : "depthwise_kernel",
                                       windows.kernel_shape(-1, builder["depth_multiplier"].count(1)));
  return with_bias_and_activation(builder, windows, -1, [=](const Call& call, const Tensor& x) {
    return convolve_depthwise(x, call[kernel], windows.options());
  });
}

Layer separable(LayerBuilder& builder) {
  refuse_other_backends(builder.writer(), "its kernels");
  refuse_groups(builder);
  const Windows windows(builder, spatial_rank(builder));
  const std::int64_t filters = builder["filters"].count();
  const Weight spatial =
      builder.weight("depthwise_kernel", windows.kernel_shape(-1, builder["depth_multiplier"].count(1)));
  Integers shape(windows.rank, 1);
  shape.insert(shape.end(), {-1, filters});
  const Weight pointwise = builder.weight("pointwise_kernel", shape);
  return with_bias_and_activation(builder, windows, filters, [=](const Call& call, const Tensor& x) {
    return convolve(convolve_depthwise(x, call[spatial], windows.options()), call[pointwise], {});
  });
}

// `extra` is the output padding, or -1 if none is stated.
std::int64_t transposed_length(const Windows& windows, int axis, std::int64_t length, std::int64_t extra) {
  const std::int64_t stride = windows.strides[axis], span = (windows.size[axis] - 1) * windows.dilation[axis] + 1;
  const bool is_same = windows.padding.is_same();
  if (extra < 0) extra = is_same ? stride - span % 2 : std::max<std::int64_t>(stride - span, 0);
  return detail::checked_size("conv_transpose", {length, stride}) - stride + (is_same ? span % 2 : span) + extra;
}

Layer transposed(LayerBuilder& builder) {
  refuse_other_backends(builder.writer(), "its kernel");
  refuse_groups(builder);
  choice(builder, "padding", {"valid", "same"});
  const Windows windows(builder, spatial_rank(builder));
  const std::int64_t filters = builder["filters"].count();
  Integers extra = builder["output_padding"].integers({{-1}});
  if (extra.size() == 1) extra = Integers(windows.rank, extra[0]);
  if (std::ssize(extra) != windows.rank || std::ranges::max(extra) > INT32_MAX) {
    builder["output_padding"].refuse("an integer for each axis");
  }
  const Weight kernel = builder.weight("kernel", windows.kernel_shape(filters, -1));
  return with_bias_and_activation(builder, windows, filters, [=](const Call& call, const Tensor& x) {
    const int rank = windows.rank;
    with_rank(x, rank + 2);
    Shape size;
    for (int axis = 0; axis < rank; ++axis) {
      size.push_back(transposed_length(windows, axis, x.shape()[axis + 1], extra[axis]));
    }
    const auto transpose = rank == 1 ? conv1d_transpose : rank == 2 ? conv2d_transpose : conv3d_transpose;
    return transpose(
        x, call[kernel],
        {.stride = windows.strides, .padding = windows.padding, .dilation = windows.dilation, .output_size = size});
  });
}

// The elements of one example that each window of a locally connected layer covers.
struct Patches {
  Patches(const Windows& windows, const Shape& input) {
    const bool channels_first = windows.layout.channels_first;
    const std::int64_t channels = input[channels_first ? 1 : -1];
    const std::int64_t pixels = detail::size_between(input, 1, windows.rank + 2) / std::max<std::int64_t>(channels, 1);
    std::vector<Integers> covered{{0}};
    for (int axis = 0; axis < windows.rank; ++axis) {
      covered = along_axis(covered, windows, axis, input[axis + windows.layout.first_spatial_axis()]);
    }
    for (const Integers& window : covered) {
      const std::int64_t area = std::ssize(window);
      for (std::int64_t place = 0; place < area * channels; ++place) {
        const std::int64_t pixel = window[channels_first ? place % area : place / channels];
        const std::int64_t channel = channels_first ? place / area : place % channels;
        elements.push_back(pixel < 0 ? -1 : channels_first ? channel * pixels + pixel : pixel * channels + channel);
      }
    }
    count = std::ssize(covered);
    width = std::ssize(elements) / count;
  }

  // Extends the windows over the axes before `axis` to that one.
  std::vector<Integers> along_axis(const std::vector<Integers>& outer, const Windows& windows, int axis,
                                   std::int64_t length) {
    const std::int64_t size = windows.size[axis], stride = windows.strides[axis];
    const bool is_same = windows.padding.is_same();
    if (length < (is_same ? 1 : size)) {
      throw ShapeError(detail::message("a window of ", size, " does not fit in a length of ", length, "."));
    }
    grid.push_back((length - (is_same ? 1 : size)) / stride + 1);
    std::vector<Integers> extended;
    for (const Integers& window : outer) {
      for (std::int64_t position = 0; position < grid.back(); ++position) {
        const std::int64_t first = position * stride - (is_same ? size / 2 : 0);
        Integers& pixels = extended.emplace_back();
        for (const std::int64_t line : window) {
          for (std::int64_t at = first; at < first + size; ++at) {
            pixels.push_back(line < 0 || at < 0 || at >= length ? -1 : line * length + at);
          }
        }
      }
    }
    return extended;
  }

  Integers grid;
  /// `width` places in a flattened example for each of `count` windows, in rising order, with -1 for padding.
  Integers elements;
  std::int64_t count = 0, width = 0;
};

// As `[windows, elements, filters]`, the kernel that is stored as a matrix from all inputs to all outputs, or else as
// the entries of its transpose that are not always zero.
Tensor gathered_kernel(const Tensor& kernel, const Patches& patches, std::int64_t filters, bool channels_first) {
  const std::int64_t outputs = detail::checked_size("LocallyConnected", {patches.count, filters});
  const std::int64_t stored = kernel.size();
  if (outputs > stored) throw ShapeError(detail::message("the kernel ", kernel, " is too small for this input."));
  Integers sources(detail::checked_size("LocallyConnected", {outputs, patches.width}), stored);
  std::int64_t next = 0;
  for (std::int64_t output = 0; output < outputs; ++output) {
    const std::int64_t window = channels_first ? output % patches.count : output / filters;
    const std::int64_t filter = channels_first ? output / patches.count : output % filters;
    for (std::int64_t place = window * patches.width; place < (window + 1) * patches.width; ++place) {
      const std::int64_t element = patches.elements[place];
      if (element >= 0) sources[place * filters + filter] = kernel.rank() == 1 ? next++ : element * outputs + output;
    }
  }
  const Tensor with_zero = pad(reshape(kernel, {-1}), {{0, 1}});
  return take(with_zero, tensor(sources, {patches.count, patches.width, filters}), 0);
}

Layer locally_connected(LayerBuilder& builder) {
  choice(builder, "padding", {"valid", "same"});
  const Windows windows(builder, spatial_rank(builder));
  if (windows.flips && windows.layout.channels_first) refuse_other_backends(builder.writer(), "its kernel");
  const std::int64_t filters = builder["filters"].count();
  const bool is_stored_by_window = builder["implementation"].integer(1) == 1;
  const Weight kernel =
      is_stored_by_window ? builder.weight("kernel", {-1, -1, filters}) : builder.weight("kernel", std::nullopt);
  const Weight bias = optional_bias(builder, free_shape(windows.rank + 1));
  return {.forward = [=, activation = activation_of(builder)](const Call& call) -> Outputs {
    const Tensor x = floating_input(call);
    const bool channels_first = windows.layout.channels_first;
    const Patches patches(windows, with_rank(x, windows.rank + 2).shape());
    const Tensor seen = take(reshape_rows(x, {-1}), tensor(patches.elements, {patches.count, patches.width}), 1);
    const Tensor weights =
        is_stored_by_window ? call[kernel] : gathered_kernel(call[kernel], patches, filters, channels_first);
    Integers shape = patches.grid;
    shape.push_back(filters);
    Tensor y = windows.layout.from_last(reshape_rows(einsum("bwe,wef->bwf", seen, weights), shape));
    // With the channels first, Keras reshapes the bias and does not transpose it.
    if (bias) y += reshape(call[bias], detail::without_axis(y.shape(), 0));
    return activation(call, std::move(y));
  }};
}

}  // namespace

LayerHandlers convolution_layers() {
  return {
      {"Conv1D Conv2D Conv3D", convolution},
      {"Conv1DTranspose Conv2DTranspose Conv3DTranspose", transposed},
      {"DepthwiseConv1D DepthwiseConv2D", depthwise},
      {"SeparableConv1D SeparableConv2D", separable},
      {"LocallyConnected1D LocallyConnected2D", locally_connected},
  };
}

}  // namespace tapegrad::importer::keras
