// Convolutions, and the sum of overlapping blocks.
#include <algorithm>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/rounding.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/windows.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

// Its results have their channels last, where a bias or a scale broadcasts as it is.
class Convolution {
 public:
  explicit Convolution(const Node& node) : sliding_(node), groups_(node.integer("group", 1)) {
    const Integers size = node.integers("kernel_shape");
    if (size.size() > 3) unsupported("over more than 3 spatial axes");
    stated_size_ = size;
  }

  Tensor operator()(const Tensor& x, const Tensor& weights) const {
    const Shape size = window(x, weights);
    const Windows windows = sliding_.over(spatial_lengths(op(), x), size);
    const ConvOptions options{.stride = windows.each(&WindowAxis::stride),
                              .padding = windows.padding(),
                              .dilation = windows.each(&WindowAxis::dilation),
                              .groups = groups_};
    const auto convolve = size.size() == 1 ? conv1d : size.size() == 2 ? conv2d : conv3d;
    return convolve(moveaxis(x, 1, -1), as_kernel(weights), options);
  }

  Tensor transposed(const Tensor& x, const Tensor& weights) const {
    const Shape size = window(x, weights);
    const Windows windows = sliding_.under(spatial_lengths(op(), x), size);
    // Our result ends before there is room for another window. ONNX's may go on, with zeros.
    Shape lengths;
    for (const WindowAxis& axis : windows.axes()) {
      lengths.push_back(std::min(axis.length, axis.covered() - axis.before + axis.stride - 1));
    }
    const ConvTransposeOptions options{.stride = windows.each(&WindowAxis::stride),
                                       .padding = windows.padding(),
                                       .dilation = windows.each(&WindowAxis::dilation),
                                       .groups = groups_,
                                       .output_size = lengths};
    const auto convolve = size.size() == 1 ? conv1d_transpose : size.size() == 2 ? conv2d_transpose : conv3d_transpose;
    Tensor y = convolve(moveaxis(x, 1, -1), as_kernel(weights), options);
    if (lengths == windows.each(&WindowAxis::length)) return y;
    std::vector<PadWidth> widths(x.shape().size());
    for (std::size_t i = 0; i < size.size(); ++i) widths[i + 1].after = windows.axes()[i].length - lengths[i];
    return pad(y, widths);
  }

  /// The exact sums of products of integers less their zero points, which are the inputs of these numbers, in float64.
  Tensor of_integers(Inputs in, std::size_t x_zero, std::size_t weights, std::size_t weights_zero) const {
    return (*this)(centered(in, 0, x_zero), centered(in, weights, weights_zero));
  }

  /// `y` plus input `bias`, if it is given.
  Tensor biased(Tensor y, Inputs in, std::size_t bias) const {
    if (!in.has(bias)) return y;
    const Tensor& row = in[bias];
    if (row.shape() != Shape{y.shape()[-1]}) {
      fail<ShapeError>(op(), "needs a bias for each of its ", y.shape()[-1], " output channels, not ", row, ".");
    }
    return is_floating(row.dtype()) ? std::move(y) + row : std::move(y) + cast(row, float64);
  }

  /// A scale or a zero point as a vector, of one number or of `channels`.
  Tensor factors(const Tensor& values, std::int64_t channels = 1) const {
    if (values.size() != 1 && values.shape() != Shape{channels}) {
      fail<ShapeError>(op(), "a scale or a zero point must be one number, or for the weights one for each output ",
                       "channel, not ", values, ".");
    }
    return reshape(values, {values.size()});
  }

 private:
  const std::string& op() const { return sliding_.op(); }

  static Tensor as_kernel(const Tensor& weights) { return moveaxis(weights, {1, 0}, {-2, -1}); }

  Shape window(const Tensor& x, const Tensor& weights) const {
    const Shape size = spatial_lengths(op(), weights);
    if (size.size() > 3) unsupported("over more than 3 spatial axes");
    if (weights.rank() != x.rank()) fail<ShapeError>(op(), x, " and its weights ", weights, " differ in rank.");
    if (!stated_size_.empty() && stated_size_ != size) {
      fail<ShapeError>(op(), "kernel_shape is ", stated_size_, ", but the weights are ", weights, ".");
    }
    return size;
  }

  Tensor centered(Inputs in, std::size_t data, std::size_t zero) const {
    detail::check_integer(op(), "the data", in[data]);
    detail::check_rank_at_least(op(), in[data], 3);
    Tensor values = cast(in[data], float64);
    if (!in.has(zero)) return values;
    const Tensor points = factors(in[zero], data == 0 ? 1 : values.shape()[0]);
    return transpose(transpose(values) - cast(points, float64));
  }

  Sliding sliding_;
  std::int64_t groups_;
  Shape stated_size_;
};

Tensor channels_first(const Tensor& y) { return moveaxis(y, -1, 1); }

// The inputs are x, its scale and zero point, the same for the weights, the scale and zero point of the result, and a
// bias.
Kernel bind_quantized_convolution(const Node& node) {
  const int least = narrow_input(node, 7) == ElementType::int8 ? -128 : 0;
  return [convolve = Convolution(node), least](Inputs in) {
    const Tensor sums = convolve.biased(convolve.of_integers(in, 2, 3, 5), in, 8);
    const Tensor scale = convolve.factors(in[1]) * convolve.factors(in[4], sums.shape()[-1]) / convolve.factors(in[6]);
    const Tensor levels = round(cast(sums, scale.dtype()) * scale) + cast(convolve.factors(in[7]), scale.dtype());
    return channels_first(unchecked_cast(clip(levels, least, least + 255), in[7].dtype()));
  };
}

// Adds `columns[batch, channels * elements of a block, blocks]` into images of `lengths`.
Tensor sum_blocks(const Sliding& sliding, const Tensor& columns, const Shape& lengths, const Shape& block) {
  const std::string& op = sliding.op();
  const Windows windows = sliding.over(lengths, block);
  const std::int64_t taps = detail::checked_size(op, block);
  const std::int64_t blocks = detail::checked_size(op, windows.each(&WindowAxis::count));
  if (columns.rank() != 3 || columns.shape()[1] % taps != 0 || columns.shape()[2] != blocks) {
    fail<ShapeError>(op, "blocks of ", block, " in images of ", lengths, " need an input of [batch, channels * ", taps,
                     ", ", blocks, "], not ", columns, ".");
  }
  const std::int64_t batch = columns.shape()[0], channels = columns.shape()[1] / taps;
  const DeviceScope beside_columns(columns.device());

  Shape padded{batch, channels};
  std::vector<SliceIndex> inside{ellipsis()};
  inside.reserve(windows.rank() + 1);
  for (const WindowAxis& axis : windows.axes()) {
    padded.push_back(axis.before + axis.length + axis.after);
    inside.push_back(range(axis.before, axis.before + axis.length));
  }
  const Tensor blank = zeros(padded, columns.dtype());
  if (columns.size() == 0) return slice(blank, inside);

  // The pixel of each element of each block is that of the element plus that of the block.
  Tensor elements = zeros({1}, int64), starts = elements;
  for (const WindowAxis& axis : windows.axes()) {
    const auto extended = [&](const Tensor& pixels, std::int64_t count, std::int64_t step) {
      return reshape(expand_dims(pixels, 1) * (axis.before + axis.length + axis.after) + arange(count, int64) * step,
                     {-1});
    };
    elements = extended(elements, axis.size, axis.dilation);
    starts = extended(starts, axis.count, axis.stride);
  }
  const Tensor sums = index_add(reshape(blank, {batch, channels, -1}), expand_dims(elements, 1) + starts,
                                reshape(columns, {batch, channels, taps, blocks}), 2);
  return slice(reshape(sums, padded), inside);
}

}  // namespace

Handlers convolution_handlers() {
  return {
      {"Conv",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) {
           return channels_first(convolve.biased(convolve(in[0], in[1]), in, 2));
         };
       }},
      {"ConvTranspose",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) {
           return channels_first(convolve.biased(convolve.transposed(in[0], in[1]), in, 2));
         };
       }},
      {"ConvInteger",
       [](const Node& node) {
         return [convolve = Convolution(node)](Inputs in) {
           // By way of int64, so that a sum that is too large wraps.
           return channels_first(unchecked_cast(cast(convolve.of_integers(in, 2, 1, 3), int64), int32));
         };
       },
       {.narrow = Narrow::widened}},
      {"QLinearConv",
       [](const Node& node) { return bind_quantized_convolution(node); },
       {.narrow = Narrow::widened, .settings = 0b1010010}},
      {"Col2Im",
       [](const Node& node) {
         return [sliding = Sliding(node)](Inputs in) { return sum_blocks(sliding, in[0], in.shape(1), in.shape(2)); };
       }},
  };
}

}  // namespace tapegrad::importer::onnx
