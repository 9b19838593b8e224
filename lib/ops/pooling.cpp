#include <tapegrad/ops/pooling.hpp>

#include <algorithm>
#include <limits>

#include "launch/pooling.hpp"
#include "ops/fused.hpp"
#include "ops/op.hpp"
#include "ops/window_plan.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using kernel::Pooling;
using kernel::Windows;

// The batching rule of an op whose attributes are its `windows`.
template <class Op>
void batch_pooling(const BatchedCall& call, Op op) {
  op.windows.batch *= call.batch_size();
  detail::run_on_merged_batch(call, &op);
}

template <bool Transposed>
struct Average : builtin::Linear<Average<Transposed>> {
  static constexpr std::string_view name = Transposed ? "avg_pool_transpose" : "avg_pool";
  static constexpr auto linearity = detail::Linearity::sums;
  Windows windows;

  auto settings() const { return windows; }

  Tensor compute(const Tensor& x) const {
    return kernel::pool(name, Transposed ? Pooling::average_transpose : Pooling::average, windows, x);
  }
  Tensor gradient(const OpCall& /*call*/, const Tensor& dy) const {
    return run_op(Average<!Transposed>{{}, windows}, dy);
  }
  static constexpr auto output_axis = detail::first_axis;
  void batched(const BatchedCall& call) const { batch_pooling(call, *this); }
};

// Once its maxima are chosen, max pooling is this linear map.
template <bool Transposed>
struct Pick : builtin::Linear<Pick<Transposed>> {
  static constexpr std::string_view name = Transposed ? "max_pool_pick_transpose" : "max_pool_pick";
  Windows windows;

  auto settings() const { return windows; }

  Tensor compute(const Tensor& x, const Tensor& choices) const {
    return kernel::pool(name, Transposed ? Pooling::pick_transpose : Pooling::pick, windows, x, choices);
  }
  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    return run_op(Pick<!Transposed>{{}, windows}, dy, call.input(1));
  }
  static constexpr auto output_axis = detail::first_axis;
  void batched(const BatchedCall& call) const { batch_pooling(call, *this); }
};

// Where in each window its maximum is.
struct Choose : builtin::Discrete<Choose> {
  static constexpr std::string_view name = "max_pool_choices";
  Windows windows;

  auto settings() const { return windows; }

  Tensor compute(const Tensor& x) const { return kernel::choose_maxima("max_pool", windows, x); }
  static constexpr auto output_axis = detail::first_axis;
  void batched(const BatchedCall& call) const { batch_pooling(call, *this); }
};

struct MaxPool : builtin::General<MaxPool, Keeps::first> {
  static constexpr std::string_view name = "max_pool";
  Windows windows;

  auto settings() const { return windows; }

  Tensor compute(const Tensor& x) const { return kernel::pool(name, Pooling::max, windows, x); }

  struct Backward : detail::BackwardOf<Backward, MaxPool> {
    Windows windows;

    Tensor compute(const Tensor& dy, const Tensor& x) const {
      return kernel::pool(name, Pooling::max_backward, windows, dy, x);
    }
    static constexpr auto output_axis = detail::first_axis;
    void batched(const BatchedCall& call) const { batch_pooling(call, *this); }
  };

  Tensor choices(const OpCall& call) const { return run_op(Choose{{}, windows}, call.input()); }
  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    if (detail::may_fuse_rule()) return run_op(Backward{{}, windows}, dy, call.input());
    return run_op(Pick<true>{{}, windows}, dy, choices(call));
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    return run_op(Pick<false>{{}, windows}, tangents[0], choices(call));
  }
  static constexpr auto output_axis = detail::first_axis;
  void batched(const BatchedCall& call) const { batch_pooling(call, *this); }
};

// Drops the taps that are padding for every window, which a window far larger than its input mostly consists of.
void trim(kernel::WindowAxis& axis) {
  const std::int64_t unused = std::max<std::int64_t>(-axis.place(axis.output - 1, 0), 0);
  axis.size = std::min(axis.size, axis.before + axis.input) - unused;
  axis.before -= unused;
}

Windows checked_windows(std::string_view op, int rank, const Tensor& x, const PerAxis& window,
                        const PoolingOptions& options) {
  detail::check_images(op, x, rank);
  const PerAxis& stride = options.stride.values().empty() ? window : options.stride;
  Windows windows = detail::WindowPlan(op, x, window, stride, options.padding, 1).over_input();
  double taps = 1;
  for (int axis = 0; axis < rank; ++axis) {
    kernel::WindowAxis& along = windows.spatial(axis);
    if (along.output == 0) continue;
    if (along.input == 0 || along.before >= along.size || along.place(along.output - 1, 0) >= along.input) {
      fail<ShapeError>(op, "with a padding of ", options.padding.before(), " before and ", options.padding.after(),
                       " after, a window of ", along.size, " along axis ", axis + 1, " of ", x,
                       " holds nothing but padding. Pad by less than the window.");
    }
    trim(along);
    taps *= static_cast<double>(along.size);
  }
  if (taps > std::numeric_limits<std::int32_t>::max()) {
    fail<ShapeError>(op, "the window ", window.values(), " over ", x, " has 2^31 elements or more. Pool in two steps.");
  }
  detail::checked_size(op, windows.output_shape(x.shape()[-1]));
  return windows;
}

}  // namespace

Tensor max_pool1d(const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  return run_op(MaxPool{{}, checked_windows("max_pool1d", 1, x, window, options)}, x);
}

Tensor max_pool2d(const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  return run_op(MaxPool{{}, checked_windows("max_pool2d", 2, x, window, options)}, x);
}

Tensor max_pool3d(const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  return run_op(MaxPool{{}, checked_windows("max_pool3d", 3, x, window, options)}, x);
}

Tensor avg_pool1d(const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  return run_op(Average<false>{{}, checked_windows("avg_pool1d", 1, x, window, options)}, x);
}

Tensor avg_pool2d(const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  return run_op(Average<false>{{}, checked_windows("avg_pool2d", 2, x, window, options)}, x);
}

Tensor avg_pool3d(const Tensor& x, const PerAxis& window, const PoolingOptions& options) {
  return run_op(Average<false>{{}, checked_windows("avg_pool3d", 3, x, window, options)}, x);
}

detail::OpList detail::pooling_ops() {
  return list_ops<MaxPool, Choose, Pick<false>, Pick<true>, Average<false>, Average<true>>();
}

}  // namespace tapegrad
