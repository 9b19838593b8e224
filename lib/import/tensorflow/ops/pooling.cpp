// Pooling, and its gradients.
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/pooling.hpp>

#include "core/checks.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/pull_back.hpp"
#include "import/tensorflow/ops/windows.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

class Pooling {
 public:
  explicit Pooling(const Node& node)
      : sliding_(node, node.op.find("3D") == std::string::npos ? 2 : 3),
        average_(node.op.starts_with("Avg")),
        size_(node.integers("ksize")),
        stride_(node.integers("strides")) {}

  /// The same with the window and the strides in the inputs from `first` on, if the op has them there.
  Pooling given(Inputs in, std::size_t first) const {
    Pooling pooling = *this;
    if (in.size() > first) {
      pooling.size_ = in.shape(first);
      pooling.stride_ = in.shape(first + 1);
    }
    return pooling;
  }

  Tensor operator()(const Tensor& images) const {
    return sliding_.from_last(as_floating([&](const Tensor& x) { return pool(x); }, sliding_.to_last(images)));
  }

  /// The elements of `values` that are where the maxima of `images` are.
  Tensor at_maxima(const Tensor& images, const Tensor& values) const {
    const Tensor x = cast(stop_gradient(images), values.dtype());
    return jvp([&](const Tensor& at) { return (*this)(at); }, x, values).derivative;
  }

 private:
  Tensor pool(const Tensor& x) const {
    const Shape size = sliding_.to_last("ksize", size_);
    const Shape stride = sliding_.to_last("strides", stride_);
    if (!average_ && size[-1] != 1) return over_channels(x, size, stride);
    const auto function = sliding_.rank() == 2 ? (average_ ? avg_pool2d : max_pool2d)  //
                                               : (average_ ? avg_pool3d : max_pool3d);
    return function(x, sliding_.spatial("ksize", size_), {sliding_.spatial("strides", stride_), sliding_.padding()});
  }

  Tensor over_channels(const Tensor& x, const Shape& size, const Shape& stride) const {
    const std::int64_t run = size[-1];
    if (size != Shape{1, 1, 1, run} || stride != size || run < 1 || x.shape()[-1] % run != 0) {
      fail<ValueError>(sliding_.op(), "to pool over the channels of ", x, ", the window must divide them, be 1 along ",
                       "the other axes and equal the strides. They are ", size_, " and ", stride_, ".");
    }
    return squeeze(max_pool3d(expand_dims(x, -1), {1, 1, run}), -1);
  }

  Sliding sliding_;
  bool average_;
  Shape size_, stride_;
};

// Reads flattened `values` at the places that MaxPoolWithArgmax gave.
class Picking {
 public:
  explicit Picking(const Node& node) : op_(node.op), counts_batch_(node.flag("include_batch_in_index", false)) {}

  Tensor operator()(const Tensor& values, const Tensor& places) const {
    return reshape(take_along_axis(as_rows(values), as_rows(places), 1), places.shape());
  }

  /// The place of each element of `images`, exactly, in float64.
  Tensor places(const Tensor& images) const {
    const Shape rows = as_rows(images).shape();
    return reshape(broadcast_to(arange(rows[1], float64), rows), images.shape());
  }

 private:
  Tensor as_rows(const Tensor& x) const {
    detail::check_rank_at_least(op_, x, 1);
    const std::int64_t rows = counts_batch_ || x.size() == 0 ? 1 : x.shape()[0];
    return reshape(x, {rows, x.size() / rows});
  }

  std::string op_;
  bool counts_batch_;
};

}  // namespace

Handlers pooling_handlers() {
  return {
      {"AvgPool AvgPool3D MaxPool MaxPool3D",
       [](const Node& node) { return [pool = Pooling(node)](Inputs in) { return pool(in[0]); }; }},
      {"MaxPoolV2",
       [](const Node& node) { return [pool = Pooling(node)](Inputs in) { return pool.given(in, 1)(in[0]); }; }},
      {"AvgPoolGrad AvgPool3DGrad",
       [](const Node& node) {
         return [pool = Pooling(node)](Inputs in) { return transposed(pool, in.shape(0), in[1]); };
       }},
      {"MaxPoolGrad MaxPoolGradV2 MaxPool3DGrad",
       [](const Node& node) {
         return [pool = Pooling(node)](Inputs in) { return pull_back(pool.given(in, 3), stop_gradient(in[0]), in[2]); };
       }},
      {"MaxPoolGradGrad MaxPoolGradGradV2 MaxPool3DGradGrad",
       [](const Node& node) {
         return [pool = Pooling(node)](Inputs in) { return pool.given(in, 3).at_maxima(in[0], in[2]); };
       }},

      {"MaxPoolWithArgmax",
       [](const Node& node) {
         return [pool = Pooling(node), pick = Picking(node), dtype = node.dtype("Targmax", int64)](Inputs in) {
           return Results{pool(in[0]), cast(pool.at_maxima(in[0], pick.places(in[0])), dtype)};
         };
       },
       {.outputs = "output argmax"}},
      {"MaxPoolGradWithArgmax",
       [](const Node& node) {
         return [pick = Picking(node)](Inputs in) {
           return transposed([&](const Tensor& x) { return pick(x, in[2]); }, in[0].shape(), in[1]);
         };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow
