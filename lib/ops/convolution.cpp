#include <tapegrad/ops/convolution.hpp>

#include "launch/convolution.hpp"
#include "ops/op.hpp"
#include "ops/window_plan.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using kernel::ConvolutionPass;

// The three passes are the partial derivatives of one trilinear form, sum(convolution(x, w) * y), and so of each other.
template <ConvolutionPass Pass>
struct Convolve : builtin::Bilinear<Convolve<Pass>> {
  static constexpr std::string_view name = Pass == ConvolutionPass::forward    ? "convolution"
                                           : Pass == ConvolutionPass::by_input ? "convolution_by_input"
                                                                               : "convolution_by_kernel";
  kernel::Convolution sizes;

  auto settings() const { return sizes; }

  Tensor compute(const Tensor& a, const Tensor& b) const { return kernel::convolve(name, Pass, sizes, a, b); }

  Tensor gradient(const OpCall& call, const Tensor& incoming, std::size_t input) const {
    const Tensor& other = call.input(1 - input);
    if constexpr (Pass == ConvolutionPass::forward) {
      return input == 0 ? by_input(incoming, other) : by_kernel(other, incoming);
    } else if constexpr (Pass == ConvolutionPass::by_input) {
      return input == 0 ? forward(incoming, other) : by_kernel(incoming, other);
    } else {
      return input == 0 ? by_input(other, incoming) : forward(other, incoming);
    }
  }

  Tensor forward(const Tensor& x, const Tensor& w) const {
    return run_op(Convolve<ConvolutionPass::forward>{{}, sizes_for(x)}, x, w);
  }
  Tensor by_input(const Tensor& y, const Tensor& w) const {
    return run_op(Convolve<ConvolutionPass::by_input>{{}, sizes_for(y)}, y, w);
  }
  Tensor by_kernel(const Tensor& x, const Tensor& y) const {
    return run_op(Convolve<ConvolutionPass::by_kernel>{{}, sizes_for(x)}, x, y);
  }
  kernel::Convolution sizes_for(const Tensor& images) const {
    kernel::Convolution result = sizes;
    result.windows.batch = images.shape()[0];
    return result;
  }

  // Examples that share a kernel are more images. Otherwise they are more groups of channels.
  Tensor batched(const BatchedCall& call) const {
    if (Pass != ConvolutionPass::by_kernel && !call.is_batched(1)) {
      const Tensor images = detail::merged_batch(call.input(0));
      const Tensor result = run_op(Convolve{{}, sizes_for(images)}, images, call.input(1));
      return detail::split_batch(call, result, sizes.windows.batch);
    }
    const std::int64_t count = call.batch_size();
    if (count == 0) return {};
    const auto side_by_side = [&](std::size_t input) {
      const Shape& shape = detail::example_shape(call, input);
      const Shape wide = detail::with_length(shape, detail::rank_of(shape) - 1, count * shape[-1]);
      return reshape(moveaxis(call.batched_input(input), 0, -2), wide);
    };
    const Convolve op{{}, {sizes.windows, count * sizes.in, count * sizes.out, count * sizes.groups}};
    const Tensor result = run_op(op, side_by_side(0), side_by_side(1));
    const int last = result.rank() - 1;
    const Shape narrow = detail::with_length(result.shape(), last, result.shape()[last] / count);
    return moveaxis(reshape(result, detail::with_axis(narrow, last, count)), -2, 0);
  }

  static int output_axis(const OpCall& /*call*/, std::size_t input, int axis) {
    return Pass != ConvolutionPass::by_kernel && input == 0 && axis == 0 ? 0 : detail::mixes;
  }
};

using Forward = Convolve<ConvolutionPass::forward>;
using ByInput = Convolve<ConvolutionPass::by_input>;
using ByKernel = Convolve<ConvolutionPass::by_kernel>;

// Checks what a convolution and its transpose have in common.
detail::WindowPlan checked_plan(std::string_view op, int rank, const Tensor& x, const Tensor& kernel,
                                const auto& options) {
  detail::check_images(op, x, rank);
  detail::check_same_dtype(op, x, kernel);
  detail::check_same_device(op, x, kernel);
  if (kernel.rank() != rank + 2) {
    fail<ShapeError>(op, "needs a kernel of [", detail::spatial_names(rank), "] and two axes of channels, not ", kernel,
                     ".");
  }
  if (options.groups < 1) fail<ValueError>(op, "groups must be 1 or more, not ", options.groups, ".");
  if (kernel.shape()[-1] % options.groups != 0) {
    fail<ShapeError>(op, "the ", kernel.shape()[-1], " channels in the last axis of the kernel ", kernel,
                     " do not divide into ", options.groups, " groups.");
  }
  const Shape window(kernel.shape().begin(), kernel.shape().end() - 2);
  return {op, x, window, options.stride, options.padding, options.dilation};
}

Tensor convolve(std::string_view op, int rank, const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  const detail::WindowPlan plan = checked_plan(op, rank, x, kernel, options);
  const std::int64_t in = x.shape()[-1];
  if (in % options.groups != 0) {
    fail<ShapeError>(op, "the ", in, " channels of ", x, " do not divide into ", options.groups, " groups.");
  }
  if (kernel.shape()[-2] != in / options.groups) {
    fail<ShapeError>(op, x, " has ", in / options.groups, options.groups > 1 ? " channels to a group" : " channels",
                     ", but the kernel ", kernel, " takes ", kernel.shape()[-2],
                     ". Channels come last, and a kernel is [", detail::spatial_names(rank), ", in / groups, out].");
  }
  const kernel::Convolution sizes{plan.over_input(), in, kernel.shape()[-1], options.groups};
  detail::checked_size(op, sizes.windows.output_shape(sizes.out));
  return run_op(Forward{{}, sizes}, x, kernel);
}

Tensor convolve_transposed(std::string_view op, int rank, const Tensor& x, const Tensor& kernel,
                           const ConvTransposeOptions& options) {
  const detail::WindowPlan plan = checked_plan(op, rank, x, kernel, options);
  if (kernel.shape()[-1] != x.shape()[-1]) {
    fail<ShapeError>(op, x, " has ", x.shape()[-1], " channels, but the kernel ", kernel, " takes ", kernel.shape()[-1],
                     ". Channels come last, and the kernel is [", detail::spatial_names(rank),
                     ", channels of the result / groups, channels of x].");
  }
  const std::int64_t in = detail::checked_size(op, {options.groups, kernel.shape()[-2]});
  const kernel::Convolution sizes{plan.over_output(options.output_size), in, x.shape()[-1], options.groups};
  detail::checked_size(op, sizes.windows.input_shape(in));
  return run_op(ByInput{{}, sizes}, x, kernel);
}

}  // namespace

Tensor conv1d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  return convolve("conv1d", 1, x, kernel, options);
}

Tensor conv2d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  return convolve("conv2d", 2, x, kernel, options);
}

Tensor conv3d(const Tensor& x, const Tensor& kernel, const ConvOptions& options) {
  return convolve("conv3d", 3, x, kernel, options);
}

Tensor conv1d_transpose(const Tensor& x, const Tensor& kernel, const ConvTransposeOptions& options) {
  return convolve_transposed("conv1d_transpose", 1, x, kernel, options);
}

Tensor conv2d_transpose(const Tensor& x, const Tensor& kernel, const ConvTransposeOptions& options) {
  return convolve_transposed("conv2d_transpose", 2, x, kernel, options);
}

Tensor conv3d_transpose(const Tensor& x, const Tensor& kernel, const ConvTransposeOptions& options) {
  return convolve_transposed("conv3d_transpose", 3, x, kernel, options);
}

detail::OpList detail::convolution_ops() { return list_ops<Forward, ByInput, ByKernel>(); }

}  // namespace tapegrad
