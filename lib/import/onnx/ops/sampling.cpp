// Reading images between their pixels.
#include <algorithm>
#include <cmath>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/rounding.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/windows.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

Tensor last_two_merged(const Tensor& x) {
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  shape[-1] *= x.shape()[-1];
  return reshape(x, shape);
}

// For each point, along a last axis, the pixels that it reads and their weights.
struct Stencil {
  Tensor pixels, weights;

  /// Each of these with each of `next`, which lie along a further axis of `length` pixels.
  Stencil crossed(const Stencil& next, std::int64_t length) const {
    return {last_two_merged(expand_dims(pixels * length, -1) + expand_dims(next.pixels, -2)),
            last_two_merged(expand_dims(weights, -1) * expand_dims(next.weights, -2))};
  }

  /// The terms of each point's sum over `rows[pixels, channels]`, as `[points..., terms, channels]`.
  Tensor terms(const Tensor& rows) const { return absorbing_multiply(take(rows, pixels, 0), expand_dims(weights, -1)); }
};

// `count` pixels in a row, from `first` after each of the whole numbers in `places`.
Tensor pixels_from(const Tensor& places, int first, int count) {
  constexpr double far_outside = 0x1p60;
  return expand_dims(unchecked_cast(clip(places, -far_outside, far_outside), int64), -1) +
         arange(first, first + count, int64);
}

Stencil nearest_stencil(const Tensor& places) {
  return {pixels_from(round(places), 0, 1), expand_dims(ones_like(places), -1)};
}

Stencil linear_stencil(const Tensor& places) {
  const Tensor below = floor(places);
  const Tensor past = places - below;
  return {pixels_from(below, 0, 2), stack({1 - past, past}, -1)};
}

// Keys's kernel, with a slope of -0.75 at a distance of 1.
Stencil cubic_stencil(const Tensor& places) {
  const Tensor below = floor(places);
  const Tensor past = places - below;
  const Tensor short_by = 1 - past;
  const auto inner = [](const Tensor& distance) { return (1.25 * distance - 2.25) * square(distance) + 1; };
  const Tensor lobe = -0.75 * past * short_by;
  return {pixels_from(below, -1, 4), stack({lobe * short_by, inner(past), inner(short_by), lobe * past}, -1)};
}

// Every pixel of `x[batch, channels, spatial...]` as a row.
Tensor pixel_rows(std::string_view op, const Tensor& x) {
  const std::int64_t pixels = detail::checked_size(op, detail::without_axis(x.shape(), 1));
  return reshape(moveaxis(x, 1, -1), {pixels, x.shape()[1]});
}

class GridSample {
 public:
  explicit GridSample(const Node& node) : aligns_corners_(node.integer("align_corners", 0) != 0) {
    const std::string mode = node.text("mode", "linear"), padding = node.text("padding_mode", "zeros");
    if (mode == "cubic" || mode == "bicubic") {
      stencil_ = cubic_stencil;
    } else if (mode == "nearest") {
      stencil_ = nearest_stencil;
    } else if (mode != "linear" && mode != "bilinear") {
      unsupported("with mode " + mode);
    }
    reflects_ = padding == "reflection";
    zeroes_ = padding == "zeros";
    if (!reflects_ && !zeroes_ && padding != "border") unsupported("with padding_mode " + padding);
  }

  Tensor operator()(Inputs in) const {
    const Tensor &x = in[0], &grid = in[1];
    const Shape lengths = spatial_lengths(op, x);
    const std::int64_t batch = x.shape()[0];
    if (grid.rank() != x.rank() || grid.shape()[0] != batch || grid.shape()[-1] != std::ssize(lengths)) {
      fail<ShapeError>(op, x, " needs a grid of its rank and batch, with ", lengths.size(), " coordinates last, not ",
                       grid, ".");
    }
    if (checked_pixels(op, lengths) == 0) fail<ShapeError>(op, x, " has no pixels to read.");
    const DeviceScope beside_images(x.device());
    const DType dtype = is_floating(x.dtype()) ? x.dtype() : float64;
    const std::int64_t points = detail::size_between(grid.shape(), 1, grid.rank() - 1);
    const std::vector<Tensor> coordinates = unstack(reshape(cast(grid, dtype), {batch, points, lengths.size()}), 2);

    // The first coordinate runs along the last axis.
    Stencil stencil{reshape(arange(batch, int64), {batch, 1, 1}), ones({1}, dtype)};
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
      stencil = stencil.crossed(along(coordinates[lengths.size() - 1 - axis], lengths[axis]), lengths[axis]);
    }
    const Tensor sampled = sum(stencil.terms(pixel_rows(op, cast(x, dtype))), 2);
    return moveaxis(
        reshape(unchecked_cast(sampled, x.dtype()), detail::with_length(grid.shape(), grid.rank() - 1, x.shape()[1])),
        -1, 1);
  }

 private:
  static constexpr std::string_view op = "GridSample";

  Stencil along(const Tensor& coordinates, std::int64_t length) const {
    const std::int64_t last = length - 1;
    Tensor places = aligns_corners_ ? (coordinates + 1) / 2 * last : ((coordinates + 1) * length - 1) / 2;
    // As in PyTorch, the kink at the first and the last pixel has no slope.
    if (stencil_ == linear_stencil && !zeroes_)
      places = where(places == 0 || places == last, stop_gradient(places), places);
    auto [pixels, weights] = stencil_(places);
    if (zeroes_) weights = where(pixels >= 0 && pixels <= last, weights, 0);
    if (reflects_ && last > 0) {
      // The mirrors stand on the outermost pixels, or else beside them.
      const std::int64_t period = 2 * (aligns_corners_ ? last : length);
      pixels %= period;
      pixels = minimum(pixels, (aligns_corners_ ? period : period - 1) - pixels);
    }
    return {clip(pixels, 0, last), weights};
  }

  Stencil (*stencil_)(const Tensor&) = linear_stencil;
  bool aligns_corners_, reflects_, zeroes_;
};

// Maps the coordinates of each pixel of images of `size` by `theta[batch, rank, rank + 1]`.
Tensor affine_grid(const Tensor& theta, const Shape& size, bool aligns_corners) {
  constexpr std::string_view op = "AffineGrid";
  if (size.size() != 4 && size.size() != 5) fail<ValueError>(op, "the size needs 4 or 5 lengths, not ", size, ".");
  const Shape lengths(size.begin() + 2, size.end());
  const std::size_t rank = lengths.size();
  const Shape expected{size[0], rank, rank + 1};
  if (theta.shape() != expected)
    fail<ShapeError>(op, "a size of ", size, " needs a theta of ", expected, ", not ", theta, ".");
  const std::int64_t pixels = checked_pixels(op, lengths);
  const DeviceScope beside_theta(theta.device());

  std::vector<Tensor> columns(rank);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const std::int64_t length = lengths[axis];
    const double edge = aligns_corners || length == 0 ? 1 : 1 - 1 / static_cast<double>(length);
    // onnxruntime puts a lone pixel at the far corner.
    columns[axis] = linspace(length == 1 ? edge : -edge, edge, length, theta.dtype());
  }
  columns = meshgrid(columns, {GridIndexing::ij});
  std::ranges::reverse(columns);
  columns.push_back(ones_like(columns[0]));
  const Tensor grid = matmul(reshape(stack(columns, -1), {pixels, rank + 1}), matrix_transpose(theta));
  Shape shape = detail::with_axis(lengths, 0, size[0]);
  shape.push_back(std::ssize(lengths));
  return reshape(grid, shape);
}

// A convolution that reads each tap of each window at an offset, and weighs it by a mask.
class DeformConv {
 public:
  explicit DeformConv(const Node& node)
      : sliding_(node),
        stated_size_(node.integers("kernel_shape")),
        groups_(node.integer("group", 1)),
        offset_groups_(node.integer("offset_group", 1)) {}

  Tensor operator()(Inputs in) const {
    const Tensor &x = in[0], &weights = in[1];
    const Shape lengths = spatial_lengths(op, x), size = spatial_lengths(op, weights);
    const std::int64_t batch = x.shape()[0], channels = x.shape()[1], filters = weights.shape()[0];
    if (groups_ < 1 || offset_groups_ < 1 || channels % offset_groups_ != 0 || channels % groups_ != 0 ||
        filters % groups_ != 0 || weights.shape()[1] != channels / groups_ || checked_pixels(op, lengths) == 0 ||
        (!stated_size_.empty() && stated_size_ != size)) {
      fail<ShapeError>(op, x, " and the weights ", weights, " do not fit its kernel_shape, ", groups_, " groups and ",
                       offset_groups_, " offset groups.");
    }
    const DeviceScope beside_images(x.device());
    const Windows windows = sliding_.over(lengths, size);
    const Shape counts = windows.each(&WindowAxis::count);
    const std::int64_t taps = checked_pixels(op, size), pixels = checked_pixels(op, counts);
    const auto images_of = [&](std::int64_t depth) {
      return detail::with_axis(detail::with_axis(counts, 0, depth), 0, batch);
    };
    const auto checked = [&](std::size_t input, std::string_view name, const Shape& shape) {
      if (in[input].shape() != shape) fail<ShapeError>(op, name, " must have shape ", shape, ", not ", in[input], ".");
      return in[input];
    };
    const std::int64_t rank = std::ssize(lengths), moved = detail::checked_size(op, {offset_groups_, taps, rank});
    const std::vector<Tensor> offsets =
        unstack(reshape(checked(2, "offset", images_of(moved)), {batch, offset_groups_, taps, rank, pixels}), 3);

    Stencil stencil{reshape(arange(batch * offset_groups_, int64), {batch, offset_groups_, 1, 1, 1}),
                    ones({1}, x.dtype())};
    if (in.has(4))
      stencil.weights = reshape(checked(4, "mask", images_of(moved / rank)), {batch, offset_groups_, taps, pixels, 1});
    for (std::size_t axis = 0; axis < lengths.size(); ++axis) {
      const WindowAxis& along = windows.axes()[axis];
      const Tensor places =
          expand_dims(coordinates(size, axis) * along.dilation, 1) + coordinates(counts, axis) * along.stride;
      const auto [read, shares] = linear_stencil(cast(places - along.before, x.dtype()) + offsets[axis]);
      stencil = stencil.crossed({clip(read, 0, along.length - 1), where(read >= 0 && read < along.length, shares, 0)},
                                along.length);
    }
    const Tensor images = reshape(x, {batch * offset_groups_, channels / offset_groups_, checked_pixels(op, lengths)});
    const Tensor columns = moveaxis(sum(stencil.terms(pixel_rows(op, images)), 4), 4, 2);
    const std::int64_t depth = channels / groups_ * taps;
    Tensor y = reshape(matmul(reshape(weights, {groups_, filters / groups_, depth}),
                              reshape(columns, {batch, groups_, depth, pixels})),
                       {batch, filters, pixels});
    if (in.has(3)) y += expand_dims(checked(3, "the bias", {filters}), 1);
    return reshape(y, images_of(filters));
  }

 private:
  static constexpr std::string_view op = "DeformConv";

  // The index along `axis` of each element of `shape`, in row-major order.
  static Tensor coordinates(const Shape& shape, std::size_t axis) {
    const std::int64_t run = detail::size_between(shape, static_cast<int>(axis) + 1, detail::rank_of(shape));
    return floor_divide(arange(detail::size_of(shape), int64), run) % shape[axis];
  }

  Sliding sliding_;
  Shape stated_size_;
  std::int64_t groups_, offset_groups_;
};

// Cuts each region into bins, and pools an even grid of samples in each.
class RoiAlign {
 public:
  explicit RoiAlign(const Node& node)
      : bins_{node.integer("output_height", 1), node.integer("output_width", 1)},
        samples_(node.integer("sampling_ratio", 0)),
        scale_(node.real("spatial_scale", 1)) {
    const std::string mode = node.text("mode", "avg");
    const std::string origin =
        node.text("coordinate_transformation_mode", opset_of(node) < 16 ? "output_half_pixel" : "half_pixel");
    averages_ = mode == "avg";
    shifts_ = origin == "half_pixel";
    if (!averages_ && mode != "max") unsupported("with mode " + mode);
    if (!shifts_ && origin != "output_half_pixel") unsupported("with coordinate_transformation_mode " + origin);
    if (bins_[0] < 1 || bins_[1] < 1 || samples_ < 0) {
      fail<ValueError>(op, "needs a positive output size and a sampling_ratio of 0 or more, not ", bins_, " and ",
                       samples_, ".");
    }
    checked_pixels(op, bins_);
  }

  Tensor operator()(Inputs in) const {
    const Tensor& x = in[0];
    const Integers images = in.integers(2);
    if (x.rank() != 4 || x.shape()[2] == 0 || x.shape()[3] == 0 || in[1].shape() != Shape{images.size(), 4}) {
      fail<ShapeError>(op,
                       "needs images [batch, channels, height, width] with pixels, regions [count, 4] and "
                       "batch_indices [count], not ",
                       x, ", ", in[1], " and ", in[2], ".");
    }
    const DeviceScope beside_images(x.device());
    if (images.empty()) return zeros({0, x.shape()[1], bins_[0], bins_[1]}, x.dtype());

    // Regions are x, y, x, y, and these are y, x.
    const std::vector<Tensor> corners = split(flip(in[1], 1) * scale_ - (shifts_ ? 0.5 : 0), 2, 1);
    const Tensor extents = shifts_ ? corners[0] - corners[1] : maximum(corners[0] - corners[1], 1);
    const Tensor bin_sizes = extents / tensor(Integers(bins_.begin(), bins_.end()), extents.dtype());
    const std::vector<double> known_sizes = bin_sizes.to_vector<double>();
    const std::vector<Tensor> starts = unstack(reshape(corners[1], {-1})), sizes = unstack(reshape(bin_sizes, {-1}));

    const Tensor rows = pixel_rows(op, x);
    const std::int64_t height = x.shape()[2], width = x.shape()[3];
    std::vector<Tensor> pooled(images.size());
    for (std::size_t region = 0; region < images.size(); ++region) {
      if (images[region] < 0 || images[region] >= x.shape()[0]) {
        fail<ValueError>(op, "the batch index ", images[region], " is not that of an image in ", x, ".");
      }
      const Shape counts = sample_counts(known_sizes[2 * region], known_sizes[2 * region + 1]);
      if (counts[0] == 0) {
        pooled[region] = zeros({bins_[0], bins_[1], x.shape()[1]}, x.dtype());
        continue;
      }
      const Stencil down = along(starts[2 * region], sizes[2 * region], bins_[0], counts[0], height);
      const Stencil across = along(starts[2 * region + 1], sizes[2 * region + 1], bins_[1], counts[1], width);
      const Stencil in_image{expand_dims(down.pixels + images[region] * height, 1), expand_dims(down.weights, 1)};
      const Tensor terms = in_image.crossed(across, width).terms(rows);
      // The maximum is that of the weighted pixels, not of the samples that they add up to.
      pooled[region] = averages_ ? sum(terms, 2) / (counts[0] * counts[1]) : max(terms, 2);
    }
    return moveaxis(stack(pooled), -1, 1);
  }

 private:
  static constexpr std::string_view op = "RoiAlign";
  static constexpr double most_samples = 1 << 24;

  // How many samples a bin of this size has along each axis, which are both 0 if it has none.
  Shape sample_counts(double height, double width) const {
    const auto count = [&](double size) { return samples_ > 0 ? static_cast<double>(samples_) : std::ceil(size); };
    const double down = count(height), across = count(width);
    if (down <= 0 || across <= 0) return {0, 0};
    if (!(down * across * static_cast<double>(bins_[0] * bins_[1]) <= most_samples)) {
      fail<ValueError>(op, "a region of ", bins_, " bins with ", down, " by ", across,
                       " samples each is over the limit of ", most_samples, " samples.");
    }
    return {static_cast<std::int64_t>(down), static_cast<std::int64_t>(across)};
  }

  // What all the samples of each bin read along one axis. Those over a pixel outside the image read nothing.
  static Stencil along(const Tensor& start, const Tensor& bin_size, std::int64_t bins, std::int64_t count,
                       std::int64_t length) {
    const Tensor shares = (arange(count, start.dtype()) + 0.5) * bin_size / count;
    const Tensor places = expand_dims(start + arange(bins, start.dtype()) * bin_size, 1) + shares;
    const Stencil stencil = linear_stencil(clip(places, 0, length - 1));
    return {last_two_merged(clip(stencil.pixels, 0, length - 1)),
            last_two_merged(where(expand_dims(places < -1 || places > length, -1), 0, stencil.weights))};
  }

  Shape bins_;
  std::int64_t samples_;
  double scale_;
  bool averages_, shifts_;
};

}  // namespace

Handlers sampling_handlers() {
  return {
      {"GridSample", [](const Node& node) { return GridSample(node); }, {.settings = 0b10}},
      {"AffineGrid",
       [](const Node& node) {
         return [aligns_corners = node.integer("align_corners", 0) != 0](Inputs in) {
           return affine_grid(in[0], in.shape(1), aligns_corners);
         };
       }},
      {"DeformConv", [](const Node& node) { return DeformConv(node); }},
      {"RoiAlign", [](const Node& node) { return RoiAlign(node); }, {.settings = 0b10}},
  };
}

}  // namespace tapegrad::importer::onnx
