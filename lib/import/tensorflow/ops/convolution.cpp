// Convolutions, their gradients, and the other ops that read whole windows.
#include <array>
#include <limits>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "core/checks.hpp"
#include "import/tensorflow/dialect.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/pull_back.hpp"
#include "import/tensorflow/ops/windows.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

// `x` with the axes from `first` up to `last` as one.
Tensor merged(std::string_view op, const Tensor& x, std::int64_t first, std::int64_t last) {
  const Shape& lengths = x.shape();
  Shape shape(lengths.begin(), lengths.begin() + first);
  shape.push_back(detail::checked_size(op, Shape(lengths.begin() + first, lengths.begin() + last)));
  for (std::int64_t axis = last; axis < x.rank(); ++axis) shape.push_back(lengths[axis]);
  return reshape(x, shape);
}

int spatial_rank(const Node& node) {
  const std::size_t axes = node.integers("strides").size();
  if (axes != 4 && axes != 5) fail<ValueError>(node.op, "needs 4 or 5 strides, not ", axes, ".");
  return static_cast<int>(axes) - 2;
}

class Convolution {
 public:
  explicit Convolution(const Node& node)
      : sliding_(node, spatial_rank(node)),
        stride_(sliding_.spatial("strides", node.integers("strides"))),
        dilation_(sliding_.spatial("dilations", node.integers("dilations"))),
        depthwise_(node.op.starts_with("Depthwise")) {}

  Tensor operator()(const Tensor& images, const Tensor& filter) const {
    const auto convolve = [&](const Tensor& x, const Tensor& kernel) {
      const ConvOptions options{.stride = stride_,
                                .padding = sliding_.padding(),
                                .dilation = dilation_,
                                .groups = groups(x.shape()[-1], filter)};
      return (sliding_.rank() == 2 ? conv2d : conv3d)(x, kernel, options);
    };
    return sliding_.from_last(as_floating(convolve, sliding_.to_last(images), as_kernel(filter)));
  }

  Tensor by_input(const Shape& sizes, const Tensor& filter, const Tensor& cotangent) const {
    const auto convolve = [&](const Tensor& dy, const Tensor& kernel) {
      // Two sizes are the height and the width alone.
      const Shape shape = sizes.size() == 2 ? Shape{dy.shape()[0], sizes[0], sizes[1], filter.shape()[-2]}
                                            : sliding_.to_last("input_sizes", sizes);
      if (shape[0] != dy.shape()[0]) {
        fail<ShapeError>(sliding_.op(), "the input_sizes ", sizes, " and ", cotangent, " differ in their batch.");
      }
      const ConvTransposeOptions options{.stride = stride_,
                                         .padding = sliding_.padding(),
                                         .dilation = dilation_,
                                         .groups = groups(shape[-1], filter),
                                         .output_size = Shape(shape.begin() + 1, shape.end() - 1)};
      return (sliding_.rank() == 2 ? conv2d_transpose : conv3d_transpose)(dy, kernel, options);
    };
    return sliding_.from_last(as_floating(convolve, sliding_.to_last(cotangent), as_kernel(filter)));
  }

  Tensor by_filter(const Tensor& images, const Shape& sizes, const Tensor& cotangent) const {
    return transposed([&](const Tensor& filter) { return (*this)(images, filter); }, sizes, cotangent);
  }

 private:
  Tensor as_kernel(const Tensor& filter) const {
    if (filter.rank() != sliding_.rank() + 2) {
      fail<ShapeError>(sliding_.op(), "needs a filter with ", sliding_.rank() + 2, " axes, not ", filter, ".");
    }
    return depthwise_ ? expand_dims(merged(sliding_.op(), filter, filter.rank() - 2, filter.rank()), -2) : filter;
  }

  std::int64_t groups(std::int64_t channels, const Tensor& filter) const {
    const std::int64_t taken = filter.shape()[-2];
    if (taken == 0 || (depthwise_ ? channels != taken : channels % taken != 0)) {
      fail<ShapeError>(sliding_.op(), "the images have ", channels, " channels, but the filter ", filter, " takes ",
                       taken, ".");
    }
    return depthwise_ ? channels : channels / taken;
  }

  Sliding sliding_;
  Shape stride_, dilation_;
  bool depthwise_;
};

// The largest sum of a pixel and its weight in each window. The first such pair gets the whole gradient.
class Dilation {
 public:
  explicit Dilation(const Node& node)
      : sliding_(node, 2),
        stride_(sliding_.spatial("strides", node.integers("strides"))),
        rate_(sliding_.spatial("rates", node.integers("rates"))) {}

  Tensor operator()(const Tensor& images, const Tensor& filter) const {
    if (filter.rank() != 3 || filter.shape()[-1] != images.shape()[-1]) {
      fail<ShapeError>(sliding_.op(), images, " needs a filter[height, width, channels], not ", filter, ".");
    }
    const auto dilate = [&](const Tensor& x, const Tensor& weights) {
      const double least =
          x.dtype() == float32 ? std::numeric_limits<float>::lowest() : std::numeric_limits<double>::lowest();
      const Shape size{weights.shape()[0], weights.shape()[1]};
      const Tensor sums = sliding_.patches(x, size, stride_, rate_, least) + merged(sliding_.op(), weights, 0, 2);
      return squeeze(take_along_axis(sums, argmax(sums, 3, keepdims), 3), 3);
    };
    return as_floating(dilate, sliding_.to_last(images), filter);
  }

 private:
  Sliding sliding_;
  Shape stride_, rate_;
};

Tensor result_of(const Kernel& kernel, Value first, Value second) {
  const std::array<Inputs::Argument, 2> arguments{{{&first, true}, {&second, true}}};
  return std::move(kernel(Inputs(arguments, {}))[0].tensor);
}

// What optimize_for_inference makes of a convolution after a mirrored pad, a bilinear resize, or both.
Kernel bind_fused_convolution(const Node& node) {
  Kernel resize;
  if (node.op == "FusedResizeAndPadConv2D") {
    Node resizing = node;
    resizing.attributes()["align_corners"] = node.flag("resize_align_corners", false);
    resize = kernel_as("ResizeBilinear", std::move(resizing));
  }
  return [resize, pad = kernel_as("MirrorPad", node), convolve = Convolution(node)](Inputs in) {
    const Tensor images = resize ? cast(result_of(resize, in[0], in[1]), in[0].dtype()) : in[0];
    const std::size_t widths = resize ? 2 : 1;
    return convolve(result_of(pad, images, in[widths]), in[widths + 1]);
  };
}

}  // namespace

Handlers convolution_handlers() {
  return {
      {"Conv2D Conv3D DepthwiseConv2dNative",
       [](const Node& node) { return [convolve = Convolution(node)](Inputs in) { return convolve(in[0], in[1]); }; }},
      {"FusedPadConv2D FusedResizeAndPadConv2D", [](const Node& node) { return bind_fused_convolution(node); }},
      {"Conv",
       [](const Node& node) {
         return [convolve = Convolution(node), batch_axes = node.integer("batch_dims", 1)](Inputs in) {
           const Tensor& x = in[0];
           if (batch_axes < 0 || batch_axes > x.rank()) {
             fail<ValueError>("Conv", x, " does not have ", batch_axes, " batch axes.");
           }
           const Tensor y = convolve(merged("Conv", x, 0, batch_axes), in[1]);
           Shape shape(x.shape().begin(), x.shape().begin() + batch_axes);
           for (int axis = 1; axis < y.rank(); ++axis) shape.push_back(y.shape()[axis]);
           return reshape(y, shape);
         };
       }},
      {"Conv2DBackpropInput Conv3DBackpropInputV2 DepthwiseConv2dNativeBackpropInput",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) { return convolve.by_input(in.shape(0), in[1], in[2]); };
       }},
      {"Conv2DBackpropInputV2",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) { return convolve.by_input(in[0].shape(), in[1], in[2]); };
       }},
      {"Conv2DBackpropFilter Conv3DBackpropFilterV2 DepthwiseConv2dNativeBackpropFilter",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) { return convolve.by_filter(in[0], in.shape(1), in[2]); };
       }},
      {"Conv2DBackpropFilterV2",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) { return convolve.by_filter(in[0], in[1].shape(), in[2]); };
       }},

      {"Dilation2D",
       [](const Node& node) { return [dilate = Dilation(node)](Inputs in) { return dilate(in[0], in[1]); }; }},
      {"Dilation2DBackpropInput",
       [](const Node& node) {
         return [dilate = Dilation(node)](Inputs in) {
           return pull_back([&](const Tensor& x) { return dilate(x, in[1]); }, in[0], in[2]);
         };
       }},
      {"Dilation2DBackpropFilter",
       [](const Node& node) {
         return [dilate = Dilation(node)](Inputs in) {
           return pull_back([&](const Tensor& filter) { return dilate(in[0], filter); }, in[1], in[2]);
         };
       }},

      {"ExtractImagePatches ExtractVolumePatches",
       [](const Node& node) {
         const Sliding sliding(node, spatial_rank(node));
         const auto list = [&](std::string_view name) { return sliding.spatial(name, node.integers(name)); };
         return [sliding, size = list("ksizes"), stride = list("strides"), rate = list("rates")](Inputs in) {
           const Tensor patches = sliding.patches(sliding.to_last(in[0]), size, stride, rate, 0);
           return merged(sliding.op(), patches, patches.rank() - 2, patches.rank());
         };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow
