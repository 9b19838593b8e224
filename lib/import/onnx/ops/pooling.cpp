// Pooling, and its partial inverse.
#include <algorithm>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/norm.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/pooling.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/windows.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

Axes spatial_axes(std::string_view op, const Tensor& x) {
  detail::check_rank_at_least(op, x, 2);
  Axes axes;
  for (int axis = 2; axis < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

// The first of the largest elements gets the whole gradient.
Tensor global_maximum(const Tensor& x) {
  Shape pooled = x.shape();
  for (const std::int64_t axis : spatial_axes("GlobalMaxPool", x)) pooled[axis] = 1;
  const Tensor rows = reshape(x, {pooled[0], pooled[1], detail::size_between(x.shape(), 2, x.rank())});
  return reshape(take_along_axis(rows, argmax(rows, 2, keepdims), 2), pooled);
}

double order_of(const Node& node) {
  const double order = opset_of(node) < 2 ? node.real("p", 2) : static_cast<double>(node.integer("p", 2));
  if (!(order > 0)) fail<ValueError>(node.op, "p must be positive, not ", order, ".");
  return order;
}

// The pixels of each window along one axis of images. A pooling that our kernels lack reduces one axis after another,
// from the last, so that the first of several maxima is the first in row-major order.
class Taps {
 public:
  Taps(const Tensor& x, const Windows& windows, std::size_t spatial_axis) : axis_(static_cast<int>(spatial_axis) + 2) {
    const WindowAxis& along = windows.axes()[spatial_axis];
    const DeviceScope beside_images(x.device());
    const Tensor begin = expand_dims(arange(along.count, int64) * along.stride - along.before, 1);
    const Tensor first = where(begin < 0, begin % along.dilation, begin);
    const std::int64_t most = std::min(along.size, (along.length + along.dilation - 1) / along.dilation);
    const Tensor places = first + arange(most, int64) * along.dilation;
    inside_ = places < minimum(begin + along.span(), along.length);
    places_ = where(inside_, places, minimum(first, along.length - 1));
    Shape shape = inside_.shape();
    for (int later = axis_ + 1; later < x.rank(); ++later) shape.push_back(1);
    inside_ = reshape(inside_, shape);
  }

  /// The axis of `repeating` and `zeroed` that runs through a window.
  int within() const { return axis_ + 1; }

  /// The windows over `x`, with their first pixel again, or zero, in place of padding.
  Tensor repeating(const Tensor& x) const { return take(x, places_, axis_); }
  Tensor zeroed(const Tensor& x) const { return where(inside_, repeating(x), 0); }

  /// How many pixels each window holds, in a shape that broadcasts against the pooled images.
  Tensor counts() const { return sum(inside_, 1); }

 private:
  int axis_;
  Tensor places_, inside_;
};

class Pooling {
 public:
  explicit Pooling(const Node& node) : sliding_(node), size_(node.integers("kernel_shape")) {}

  /// The maxima, and with `indices` also the elements of that which are in their places.
  Results maximum(Tensor x, Tensor indices = {}) const {
    const Windows windows = over(x);
    if (!indices.defined() && has_kernel(x, windows))
      return by_kernel({max_pool1d, max_pool2d, max_pool3d}, x, windows);
    for (std::size_t axis = windows.rank(); axis-- > 0;) {
      const Taps taps(x, windows, axis);
      if (any(taps.counts() == 0).item<bool>()) {
        fail<ShapeError>(sliding_.op(), "a window along spatial axis ", axis, " holds nothing but padding.");
      }
      const Tensor candidates = taps.repeating(x);
      const Tensor best = argmax(candidates, taps.within(), keepdims);
      const auto pick = [&](const Tensor& from) {
        return squeeze(take_along_axis(from, best, taps.within()), taps.within());
      };
      x = pick(candidates);
      if (indices.defined()) indices = pick(taps.repeating(indices));
    }
    return indices.defined() ? Results{x, indices} : x;
  }

  Tensor average(Tensor x, bool counts_padding) const {
    Windows windows = over(x);
    if (counts_padding) absorb_padding(x, windows);
    if (has_kernel(x, windows)) return by_kernel({avg_pool1d, avg_pool2d, avg_pool3d}, x, windows);
    for (std::size_t axis = windows.rank(); axis-- > 0;) {
      const Taps taps(x, windows, axis);
      x = divide_no_nan(sum(taps.zeroed(x), taps.within()), cast(taps.counts(), x.dtype()));
    }
    return x;
  }

  Tensor norms(Tensor x, double order) const {
    const Windows windows = over(x);
    for (std::size_t axis = windows.rank(); axis-- > 0;) {
      const Taps taps(x, windows, axis);
      x = norm(taps.zeroed(x), {.order = order, .axes = taps.within()});
    }
    return x;
  }

  /// Zeros, with the elements of input 0 at the flat indices in input 1.
  Tensor inverse(Inputs in) const {
    const std::string& op = sliding_.op();
    const Tensor& x = in[0];
    const Windows windows = sliding_.under(spatial_lengths(op, x), size_);
    if (in[1].shape() != x.shape()) fail<ShapeError>(op, x, " and its indices ", in[1], " differ in shape.");
    Shape shape{x.shape()[0], x.shape()[1]};
    for (const WindowAxis& axis : windows.axes()) shape.push_back(axis.length);
    // In ONNX's own test the indices count in `shape`, and in onnxruntime they count in the given one.
    if (in.has(2) && in.shape(2) != shape) {
      unsupported(detail::message("with an output_shape of ", in.shape(2), " in place of ", shape));
    }
    const DeviceScope beside_images(x.device());
    return reshape(put(zeros({detail::checked_size(op, shape)}, x.dtype()), in[1], x, 0), shape);
  }

 private:
  using Function = Tensor (*)(const Tensor&, const PerAxis&, const PoolingOptions&);

  Windows over(const Tensor& x) const { return sliding_.over(spatial_lengths(sliding_.op(), x), size_); }

  static bool has_kernel(const Tensor& x, const Windows& windows) {
    return is_floating(x.dtype()) && windows.rank() <= 3 &&
           std::ranges::all_of(windows.axes(), [](const WindowAxis& axis) {
             return axis.dilation == 1 && axis.before < axis.size && axis.overhang() < axis.size;
           });
  }

  Tensor by_kernel(const std::array<Function, 3>& by_rank, const Tensor& x, const Windows& windows) const {
    const PoolingOptions options{.stride = windows.each(&WindowAxis::stride), .padding = windows.padding()};
    return moveaxis(by_rank[windows.rank() - 1](moveaxis(x, 1, -1), size_, options), -1, 1);
  }

  // Makes the stated padding part of `x`. What `ceil_mode` adds to it still does not count.
  static void absorb_padding(Tensor& x, Windows& windows) {
    if (std::ranges::all_of(windows.axes(), [](const WindowAxis& axis) { return axis.before + axis.after == 0; }))
      return;
    std::vector<PadWidth> widths(x.shape().size());
    Windows unpadded;
    for (WindowAxis axis : windows.axes()) {
      widths[unpadded.rank() + 1] = {axis.before, axis.after};
      axis.length += std::exchange(axis.before, 0) + std::exchange(axis.after, 0);
      unpadded.push_back(axis);
    }
    x = moveaxis(pad(moveaxis(x, 1, -1), widths), -1, 1);
    windows = unpadded;
  }

  Sliding sliding_;
  Shape size_;
};

// The place of each element of `x` in memory, were its spatial axes in row-major or column-major order.
Tensor flat_indices(const Tensor& x, bool column_major) {
  const DeviceScope beside_images(x.device());
  Axes order{0, 1};
  Shape stored = x.shape();
  for (const std::int64_t axis : spatial_axes("MaxPool", x)) {
    const std::int64_t source = column_major ? x.rank() + 1 - axis : axis;
    order.push_back(source);
    stored[axis] = x.shape()[source];
  }
  return transpose(reshape(arange(x.size(), int64), stored), order);
}

}  // namespace

Handlers pooling_handlers() {
  return {
      {"MaxPool",
       [](const Node& node) {
         return [pool = Pooling(node), indexed = output_count(node) > 1,
                 column_major = node.integer("storage_order", 0) != 0](Inputs in) {
           return pool.maximum(in[0], indexed ? flat_indices(in[0], column_major) : Tensor());
         };
       },
       {.narrow = Narrow::kept}},
      {"AveragePool",
       [](const Node& node) {
         return [pool = Pooling(node), counts_padding = node.integer("count_include_pad", 0) != 0](Inputs in) {
           return pool.average(in[0], counts_padding);
         };
       }},
      {"LpPool",
       [](const Node& node) {
         return [pool = Pooling(node), order = order_of(node)](Inputs in) { return pool.norms(in[0], order); };
       }},
      {"MaxUnpool", [](const Node& node) { return [pool = Pooling(node)](Inputs in) { return pool.inverse(in); }; }},

      {"GlobalMaxPool", [](Inputs in) { return global_maximum(in[0]); }},
      {"GlobalAveragePool", [](Inputs in) { return mean(in[0], spatial_axes("GlobalAveragePool", in[0]), keepdims); }},
      {"GlobalLpPool",
       [](const Node& node) {
         return [order = order_of(node)](Inputs in) {
           return norm(in[0], {.order = order, .axes = spatial_axes("GlobalLpPool", in[0]), .keepdims = true});
         };
       }},
  };
}

}  // namespace tapegrad::importer::onnx
