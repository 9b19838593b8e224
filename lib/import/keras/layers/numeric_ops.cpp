// Stored ops that combine elements: reductions, products, linear algebra and the ops of networks.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/complex.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/cumulative.hpp>
#include <tapegrad/ops/einsum.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/fft.hpp>
#include <tapegrad/ops/linalg.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/norm.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/softmax.hpp>
#include <tapegrad/ops/sorting.hpp>
#include <tapegrad/ops/statistics.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/keras/layers/activation.hpp"
#include "import/keras/layers/image.hpp"
#include "import/keras/layers/stored_op.hpp"
#include "import/keras/layers/tensorflow_op.hpp"
#include "import/keras/layers/tensors.hpp"
#include "import/keras/layers/windows.hpp"
#include "import/math/rearranging.hpp"
#include "import/math/reductions.hpp"

namespace tapegrad::importer::keras {
namespace {

using In = const Operands&;
using Run = decltype(StoredOp::run);
using Reduction = Tensor (*)(const Tensor&, const Axes&, KeepDims);

// Our sums of integers are int64. TensorFlow's keep their dtype, and Keras 3 widens only what is narrower than int32.
Tensor like_operand(const Tensor& result, const Tensor& x, In in) {
  if (result.dtype() != int64 || x.dtype() == int64) return result;
  return unchecked_cast(result, in.is_tensorflow() ? x.dtype() : int32);
}

Run reduction(Reduction reduce) {
  return
      [reduce](In in) -> Outputs { return like_operand(reduce(in.tensor(), in.axes(1), in.keep(2)), in.tensor(), in); };
}

Run floating_reduction(Reduction reduce) {
  return [reduce](In in) -> Outputs { return reduce(in.floating(), in.axes(1), in.keep(2)); };
}

Run position(Tensor (*find)(const Tensor&, Axis, KeepDims)) {
  return [find](In in) -> Outputs {
    if (in.is_tensorflow()) return in.cast_to(find(in.tensor(), in[1].integer(0), KeepDims(false)), 2);
    if (!in[1].is_none()) return cast(find(in.tensor(), in[1].integer(), in.keep(2)), int32);
    const Tensor place = cast(find(reshape(in.tensor(), {-1}), 0, KeepDims(false)), int32);
    return with_trailing_axes(place, in[2].flag(false) ? in.tensor().rank() : 0);
  };
}

Run running(Tensor (*accumulate)(const Tensor&, Axis, CumulativeOptions)) {
  return [accumulate](In in) -> Outputs {
    if (in.is_tensorflow()) {
      return like_operand(accumulate(in.tensor(), in[1].integer(0), {in[2].flag(false), in[3].flag(false)}),
                          in.tensor(), in);
    }
    const Tensor x = in.cast_to(in[1].is_none() ? reshape(in.tensor(), {-1}) : in.tensor(), 2);
    return like_operand(accumulate(x, in[1].integer(0), {}), x, in);
  };
}

Outputs weighted_mean(In in) {
  const Tensor x = in.floating();
  if (in[1].is_none()) return mean(x, in.axes(2));
  Tensor weights = cast(in.tensor(1), x.dtype());
  if (weights.rank() != x.rank()) weights = along(weights, x, detail::checked_axis("average", x, in[2].integer()));
  return sum(x * weights, in.axes(2)) / sum(weights, in.axes(2));
}

Outputs moments(In in) {
  return {mean(in.floating(), in.axes(1), in.keep(2)), var(in.floating(), in.axes(1), in.keep(2))};
}

// Over two axes an order means a norm of matrices, of which only Frobenius's is one of vectors too.
Tensor vector_norm(In in, bool keeps_axes) {
  const Tensor x = in.floating();
  const Axes axes = in.axes(2);
  const bool is_named = in[1].is_none() || in[1].kind == Argument::Kind::text;
  const bool is_of_matrices = axes.is_all() ? !in.is_tensorflow() && x.rank() > 1 : axes.size() > 1;
  const std::string name = is_named ? in[1].text("fro") : "";
  if (is_named ? name != "fro" && name != "euclidean" : is_of_matrices) unsupported("with that order for matrices");
  return norm(x, {.order = is_named ? 2 : in[1].real(), .axes = axes, .keepdims = keeps_axes});
}

Outputs normalized(In in) {
  const double floor = in[3].real(1e-7), order = in[2].real(2);
  const Tensor x = in.floating();
  if (order == 2) return unit_vectors(x, in.axes(1), floor);
  return x / maximum(norm(x, {.order = order, .axes = in.axes(1), .keepdims = true}), floor);
}

// With no axis, Keras 3 takes all the elements and TensorFlow the last axis.
Integers softmax_axes(In in) {
  Integers all(in.tensor().rank());
  std::iota(all.begin(), all.end(), 0);
  return in[1].integers(in.is_tensorflow() ? Integers{-1} : all);
}

Outputs log_probabilities(In in) {
  const Tensor x = in.floating();
  const Integers axes = softmax_axes(in);
  return axes.size() == 1 ? log_softmax(x, axes[0]) : x - logsumexp(x, axes, keepdims);
}

Outputs matrix_product(In in) {
  std::vector<Tensor> pair = in.combined(0, 2);
  for (std::size_t side = 0; side < 2; ++side) {
    const bool is_adjoint = in[4 + side].flag(false);
    if (is_adjoint && is_complex(pair[side].dtype())) pair[side] = conj(pair[side]);
    if (is_adjoint || in[2 + side].flag(false)) pair[side] = matrix_transpose(pair[side]);
  }
  return matmul(pair[0], pair[1]);
}

Outputs matrix_by_vector(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  return squeeze(matmul(in[2].flag(false) ? matrix_transpose(pair[0]) : pair[0], expand_dims(pair[1], -1)), -1);
}

Outputs dot_product(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  if (pair[0].rank() == 0 || pair[1].rank() == 0) return pair[0] * pair[1];
  return tensordot(pair[0], pair[1], Axes(-1), Axes(pair[1].rank() == 1 ? -1 : -2));
}

Outputs contraction(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  const Argument& axes = in[2];
  if (!axes.is_list())
    return tensordot(pair[0], pair[1], static_cast<int>(std::clamp<std::int64_t>(axes.integer(2), -1, max_rank + 1)));
  if (axes.items.size() != 2) axes.refuse("a count, or the axes of each operand");
  return tensordot(pair[0], pair[1], axes.items[0].integers(), axes.items[1].integers());
}

Outputs einstein_sum(In in) {
  std::size_t count = 1;
  while (!in[count + 1].is_none()) ++count;
  return einsum(in[0].text(), in.combined(1, count));
}

Outputs cross_product(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  const auto axis = [&](std::size_t place) { return in[5].integer(in[place].integer(-1)); };
  return moveaxis(cross(moveaxis(pair[0], axis(2), -1), moveaxis(pair[1], axis(3), -1)), -1, axis(4));
}

Outputs solved(In in) {
  const std::vector<Tensor> pair = in.combined(0, 2);
  if (in.is_tensorflow() || pair[1].rank() != pair[0].rank() - 1) return solve(pair[0], pair[1]);
  return squeeze(solve(pair[0], expand_dims(pair[1], -1)), -1);
}

Outputs largest(In in) {
  const auto [values, indices] = top_k(in.tensor(), in[1].integer(1));
  return {values, cast(indices, int32)};
}

SortOptions sort_options(In in) {
  if (in[1].is_none() && !in.is_tensorflow()) unsupported("with no axis");
  return {.axis = in[1].integer(-1), .descending = in[2].text("ASCENDING") == "DESCENDING"};
}

// TensorFlow may give a number for the batch and the channels too.
PerAxis spatial(const Argument& numbers, const Layout& layout, int rank, const Integers& fallback) {
  const Integers given = numbers.integers(fallback);
  if (std::ssize(given) != rank) return given;
  const int first = layout.first_spatial_axis();
  if (given[0] != 1 || given[layout.channels_first ? 1 : rank - 1] != 1)
    unsupported("with a window across rows or channels");
  return Integers(given.begin() + first, given.begin() + first + rank - 2);
}

Layout layout_of(const Argument& format) {
  const std::string name = format.text("channels_last");
  return Layout(name.starts_with("NC") ? "channels_first" : name.starts_with('N') ? "channels_last" : name);
}

Run pooled(bool takes_largest) {
  return [takes_largest](In in) -> Outputs {
    const Layout layout = layout_of(in[4]);
    const Tensor x = layout.to_last(in.floating());
    const PoolingOptions options{.stride = spatial(in[2], layout, x.rank(), in[1].integers()),
                                 .padding = padding_named(in[3].text("valid"))};
    return layout.from_last(pool(takes_largest, x, spatial(in[1], layout, x.rank(), {}), options));
  };
}

Run convolved(bool is_depthwise) {
  return [is_depthwise](In in) -> Outputs {
    const Layout layout = layout_of(in[4]);
    const Tensor x = layout.to_last(in.floating()), kernel = with_rank(cast(in.tensor(1), x.dtype()), x.rank());
    const ConvOptions options{.stride = spatial(in[2], layout, x.rank(), {1}),
                              .padding = padding_named(in[3].text("valid")),
                              .dilation = spatial(in[5], layout, x.rank(), {1})};
    return layout.from_last(is_depthwise ? convolve_depthwise(x, kernel, options) : convolve(x, kernel, options));
  };
}

Outputs resized(In in) {
  const Integers size = in[1].integers();
  if (size.size() != 2) in[1].refuse("a height and a width");
  const Resampling resampling(in[2].text("bilinear"), in[3].flag(false));
  const bool channels_first = layout_of(in[4]).channels_first;
  Tensor x = resampling.method == "nearest" ? in.tensor() : in.floating();
  detail::check_rank_at_least("resize", x, 3);
  if (channels_first) x = moveaxis(x, -3, -1);
  if (std::min(size[0], size[1]) < 1) in[1].refuse("a positive height and width");
  if (in[5].flag(false)) x = cropped_to_ratio(x, size[0], size[1]);
  if (in[6].flag(false)) x = padded_to_ratio(x, size[0], size[1], in[7].real(0));
  x = resampling(x, size[0], size[1]);
  return channels_first ? moveaxis(x, -1, -3) : x;
}

Outputs gray(In in) {
  const Tensor x = in.tensor();
  if (!is_floating(x.dtype())) unsupported("on integers");
  const bool channels_first = layout_of(in[1]).channels_first;
  const Tensor weights = tensor({0.2989, 0.5870, 0.1140}, x.dtype());
  return sum(x * with_trailing_axes(weights, channels_first ? 3 : 1), channels_first ? -3 : -1, keepdims);
}

Outputs patches(In in) {
  Node node;
  node.op = "ExtractImagePatches";
  node.attributes() = {{"ksizes", in[1].integers()},
                       {"strides", in[2].integers()},
                       {"rates", in[3].integers()},
                       {"padding", in[4].text()}};
  return TensorFlowOp(std::move(node), false)({in.tensor()});
}

FftOptions fft_options(In in) {
  return {.length = in[1].is_none() ? std::nullopt : std::optional(in[1].integers().at(0))};
}

// Keras 3 has a complex tensor as a pair of real ones.
Tensor spectrum_of(In in) {
  if (in.is_tensorflow()) return in.tensor();
  const std::vector<Tensor> parts = in.list();
  if (parts.size() != 2) in[0].refuse("a real and an imaginary part");
  return complex(parts[0], parts[1]);
}

Outputs as_stored(const Tensor& z, In in) { return in.is_tensorflow() ? Outputs(z) : Outputs{real(z), imag(z)}; }

StoredOps reductions() {
  return {
      {"Sum math.reduce_sum: x axis keepdims", reduction(sum)},
      {"Prod: x axis keepdims !dtype; math.reduce_prod: x axis keepdims", reduction(prod)},
      {"Max Amax: x axis keepdims !initial; math.reduce_max: x axis keepdims", reduction(max)},
      {"Min Amin: x axis keepdims !initial; math.reduce_min: x axis keepdims", reduction(min)},
      {"All math.reduce_all: x axis keepdims", reduction(all)},
      {"Any math.reduce_any: x axis keepdims", reduction(any)},
      {"math.reduce_mean: x axis keepdims", reduction(average)},
      {"Mean: x axis keepdims", floating_reduction(mean)},
      {"Average: x weights axis", weighted_mean},
      {"Var math.reduce_variance: x axis keepdims",
       floating_reduction([](const Tensor& x, const Axes& axes, KeepDims keep) { return var(x, axes, keep); })},
      {"Std math.reduce_std: x axis keepdims",
       floating_reduction([](const Tensor& x, const Axes& axes, KeepDims keep) { return stddev(x, axes, keep); })},
      {"Logsumexp math.reduce_logsumexp: x axis keepdims", floating_reduction(logsumexp)},
      {"math.reduce_euclidean_norm: x axis keepdims", floating_reduction(euclidean_norm)},
      {"Moments: x axes keepdims synchronized; nn.moments: x axes keepdims shift", moments},
      {"CountNonzero: x axis; math.count_nonzero: input axis keepdims dtype",
       [](In in) -> Outputs {
         return in.cast_to(cast(count_nonzero(in.tensor(), in.axes(1), in.keep(2)), in.is_tensorflow() ? int64 : int32),
                           3);
       }},
      {"Argmax: x axis keepdims; math.argmax: input axis output_type", position(argmax)},
      {"Argmin: x axis keepdims; math.argmin: input axis output_type", position(argmin)},
      {"Cumsum: x axis dtype; math.cumsum: x axis exclusive reverse", running(cumsum)},
      {"Cumprod: x axis dtype; math.cumprod: x axis exclusive reverse", running(cumprod)},
      {"Diff: a n axis",
       [](In in) -> Outputs { return diff(in.tensor(), {.axis = in[2].integer(-1), .n = in[1].integer(1)}); }, false},
      {"Sort: x axis; sort: values axis direction",
       [](In in) -> Outputs { return sort(in.tensor(), sort_options(in)); }},
      {"Argsort: x axis; argsort: values axis direction stable",
       [](In in) -> Outputs { return cast(argsort(in.tensor(), sort_options(in)), int32); }},
      {"TopK: x k sorted is_stable; math.top_k: input k sorted", largest},
      {"Norm norm compat.v1.norm: x ord axis keepdims",
       [](In in) -> Outputs { return vector_norm(in, in[3].flag(false)); }},
      {"linalg.normalize: tensor ord axis",
       [](In in) -> Outputs {
         const Tensor lengths = vector_norm(in, true);
         return {in.floating() / lengths, lengths};
       }},
      {"Normalize: x axis order epsilon", normalized},
      {"math.l2_normalize: x axis epsilon !dim",
       [](In in) -> Outputs { return unit_vectors(in.floating(), in.axes(1), std::sqrt(in[2].real(1e-12))); }},
  };
}

StoredOps linear_algebra() {
  return {
      {"Matmul: x1 x2; linalg.matmul: a b transpose_a transpose_b adjoint_a adjoint_b a_is_sparse b_is_sparse "
       "grad_a grad_b",
       matrix_product},
      {"linalg.matvec: a b transpose_a !adjoint_a a_is_sparse b_is_sparse", matrix_by_vector},
      {"Dot: x1 x2", dot_product},
      {"Tensordot tensordot: a b axes", contraction},
      {"Einsum: subscripts a b c d e f g h", einstein_sum},
      {"Cross: x1 x2 axisa axisb axisc axis; linalg.cross: a b", cross_product},
      {"Trace: x offset axis1 axis2",
       [](In in) -> Outputs {
         return trace(moveaxis(in.floating(), {in[2].integer(0), in[3].integer(1)}, {-2, -1}), in[1].integer(0));
       },
       false},
      {"linalg.trace: x", [](In in) -> Outputs { return trace(in.floating()); }, false},
      {"Det linalg.det: x", [](In in) -> Outputs { return det(in.floating()); }},
      {"Inv: x; linalg.inv: input !adjoint", [](In in) -> Outputs { return inv(in.floating()); }},
      {"Cholesky: x !upper; linalg.cholesky: input", [](In in) -> Outputs { return cholesky(in.floating()); }},
      {"Solve: a b; linalg.solve: matrix rhs !adjoint", solved},
      {"FFT signal.fft: x", [](In in) { return as_stored(fft(spectrum_of(in)), in); }, false},
      {"signal.ifft: x", [](In in) -> Outputs { return ifft(in.tensor()); }, false},
      {"RFFT signal.rfft: x fft_length",
       [](In in) {
         const auto [real, imag] = rfft(in.floating(), fft_options(in));
         return as_stored(complex(real, imag), in);
       },
       false},
      {"IRFFT signal.irfft: x fft_length",
       [](In in) -> Outputs {
         const Tensor z = spectrum_of(in);
         return irfft(real(z), imag(z), fft_options(in));
       },
       false},
  };
}

StoredOps networks() {
  return {
      {"Softmax nn.softmax: x axis; compat.v1.nn.softmax: logits axis !dim",
       [](In in) -> Outputs { return joint_softmax(in.floating(), softmax_axes(in)); }},
      {"LogSoftmax nn.log_softmax: x axis; compat.v1.nn.log_softmax: logits axis !dim", log_probabilities},
      {"Sparsemax: x axis", [](In in) -> Outputs { return sparsemax(in.floating(), in[1].integer()); }},
      {"Glu: x axis", [](In in) -> Outputs { return glu(in.floating(), in[1].integer(-1)); }},
      {"MaxPool: inputs pool_size strides padding data_format; "
       "nn.max_pool nn.max_pool1d nn.max_pool2d nn.max_pool3d compat.v1.nn.max_pool: input ksize strides padding "
       "data_format",
       pooled(true)},
      {"AveragePool: inputs pool_size strides padding data_format; "
       "nn.avg_pool nn.avg_pool1d nn.avg_pool2d nn.avg_pool3d compat.v1.nn.avg_pool: input ksize strides padding "
       "data_format",
       pooled(false)},
      {"Conv: inputs kernel strides padding data_format dilation_rate; "
       "nn.conv2d nn.conv3d nn.convolution: input filters strides padding data_format dilations; "
       "compat.v1.nn.conv2d: input filter strides padding data_format dilations use_cudnn_on_gpu; "
       "compat.v1.nn.conv1d nn.conv1d: input filters stride padding data_format dilations use_cudnn_on_gpu",
       convolved(false)},
      {"DepthwiseConv: inputs kernel strides padding data_format dilation_rate; "
       "compat.v1.nn.depthwise_conv2d: input filter strides padding data_format rate",
       convolved(true)},
      {"RGBToGrayscale: images data_format; image.rgb_to_grayscale: images", gray},
      {"image.extract_patches: images sizes strides rates padding", patches},
      {"Resize: images size interpolation antialias data_format crop_to_aspect_ratio pad_to_aspect_ratio fill_value "
       "fill_mode; "
       "image.resize: images size method antialias !data_format !preserve_aspect_ratio",
       resized},
  };
}

}  // namespace

StoredOps numeric_ops() { return joined({reductions(), linear_algebra(), networks()}); }

}  // namespace tapegrad::importer::keras
