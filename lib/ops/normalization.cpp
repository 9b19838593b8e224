#include <cmath>

#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/normalization.hpp>

#include "launch/copy.hpp"
#include "launch/rows.hpp"
#include "ops/deviations.hpp"
#include "ops/fused.hpp"
#include "ops/slopes.hpp"

namespace tapegrad {
namespace {

using detail::AxisSet;
using detail::fail;
using detail::with_shape;
using kernel::RowFunction;

Tensor padded_rsqrt(double epsilon, Tensor x) {
  return epsilon > 0 ? detail::rsqrt_of_positive(std::move(x)) : rsqrt(std::move(x));
}

// The statistics that normalize a tensor over some axes, in the unit of its deviations.
struct Moments {
  Moments(const Tensor& x, const Axes& axes, double epsilon, bool centered)
      : deviations(detail::deviations_of(x, axes, {.centered = centered, .least_unit = std::sqrt(epsilon)})),
        variance(mean(square(deviations.scaled), axes, keepdims)),
        factor(padded_rsqrt(epsilon, variance + square(std::sqrt(epsilon) / deviations.unit))) {}

  detail::Deviations deviations;
  Tensor variance, factor;
};

// Over the last axis, with a scale and, if it is centered, an offset of that length.
template <bool Centered>
struct RowNorm : builtin::General<RowNorm<Centered>, Keeps::first | Keeps::second> {
  static constexpr std::string_view name = Centered ? "layer_norm" : "rms_norm";
  static constexpr bool broadcasts = true;
  double epsilon;

  auto settings() const { return epsilon; }

  Tensor compute(const Tensor& x, const Tensor& scale, const std::same_as<Tensor> auto&... offset) const {
    return kernel::map_rows(name, {Centered ? RowFunction::layer_norm : RowFunction::rms_norm, epsilon},
                            {&x, &scale, &offset...});
  }

  Tensor batched(const BatchedCall& call) const {
    const auto normalized = [&](const Tensor& scale, const Tensor& offset) {
      if constexpr (Centered) return run_op(*this, call.input(0), scale, offset);
      return run_op(*this, call.input(0), scale);
    };
    const std::size_t last = call.input_count() - 1;
    if (!call.is_batched(1) && !call.is_batched(last)) return normalized(call.input(1), call.input(last));
    const Tensor& x = call.input(0);
    const auto row_of = [&](int value) {
      return kernel::repeated(name, {x.shape()[-1]}, value, x.dtype(), x.device());
    };
    const auto aligned = [&](std::size_t input) {
      return detail::with_example_rank(call.batched_input(input), detail::rank_of(detail::example_shape(call)));
    };
    const Tensor scaled = normalized(row_of(1), row_of(0)) * aligned(1);
    return Centered ? scaled + aligned(2) : scaled;
  }

  // The result before its scale and offset.
  struct Standardized {
    Tensor z, factor;

    // The Jacobian of z is symmetric, so this serves both modes.
    Tensor chain(const Tensor& incoming) const {
      const Tensor stretch = mean(absorbing_multiply(incoming, z), -1, keepdims);
      const Tensor level = Centered ? incoming - mean(incoming, -1, keepdims) : incoming;
      return absorbing_multiply(level - absorbing_multiply(stretch, z), factor);
    }
  };

  Standardized standardize(const Tensor& x) const {
    const auto [deviations, variance, factor] = Moments(x, -1, epsilon, Centered);
    return {deviations.scaled * factor, factor * (1 / deviations.unit)};
  }

  // The gradient by x, and then those by the scale and by the offset that are asked for.
  struct Backward : detail::BackwardOf<Backward, RowNorm> {
    double epsilon;
    bool by_scale, by_offset;

    detail::pool::Vector<Tensor> compute(const Tensor& x, const Tensor& scale, const Tensor& dy) const {
      constexpr RowFunction function = Centered ? RowFunction::layer_norm_backward : RowFunction::rms_norm_backward;
      detail::pool::Vector<Tensor> found;
      for (Tensor& gradient :
           kernel::norm_gradients(RowNorm::name, {function, epsilon}, {&x, &scale, &dy}, by_scale, by_offset)) {
        if (gradient.defined()) found.push_back(std::move(gradient));
      }
      return found;
    }
  };

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> results) const {
    const Tensor& dy = cotangents[0];
    const Tensor& x = call.input(0);
    const Tensor& scale = call.input(1);
    // The fused op would add up the examples' gradients by the scale.
    if (detail::may_fuse_rule() && !detail::any_batched(x, scale, dy)) {
      auto found = run_op(Backward{{}, epsilon, call.wants(1), call.wants(2)}, x, scale, dy);
      if (call.wants(0)) results[0] = std::move(found[0]);
      if (call.wants(1)) results[1] = std::move(found[1]);
      if (call.wants(2)) results[2] = std::move(found.back());
      return;
    }
    const Standardized standard = standardize(x);
    if (call.wants(0)) results[0] = standard.chain(absorbing_multiply(dy, scale));
    if (call.wants(1)) results[1] = absorbing_multiply(dy, standard.z);
    if (call.wants(2)) results[2] = dy;
  }

  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    const Standardized standard = standardize(call.input(0));
    Tensor total;
    if (call.wants(0)) total = absorbing_multiply(standard.chain(tangents[0]), call.input(1));
    if (call.wants(1)) detail::accumulate(total, absorbing_multiply(tangents[1], standard.z));
    if (call.wants(2)) detail::accumulate(total, broadcast_to(tangents[2], call.output_shape()));
    return total;
  }
  static int output_axis(const OpCall& call, std::size_t input, int axis) {
    return input == 0 ? detail::leading_axis<1>(call, input, axis) : detail::mixes;
  }
};

using LayerNorm = RowNorm<true>;
using RmsNorm = RowNorm<false>;

// A tensor and the axes along which its scale, offset and given statistics lie.
class Features {
 public:
  Features(std::string_view op, const Tensor& x, const Axes& axes, double epsilon) : op_(op), x_(x) {
    detail::check_floating(op, x);
    axes_ = detail::checked_axes(op, x, axes);
    if (!(std::isfinite(epsilon) && epsilon >= 0)) {
      fail<ValueError>(op, "needs a finite epsilon of 0 or more, not ", epsilon, ".");
    }
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (axes_.contains(axis)) {
        lengths_.push_back(x.shape()[axis]);
      } else {
        others_.push_back(axis);
      }
    }
  }

  const Shape& lengths() const { return lengths_; }
  const Axes& other_axes() const { return others_; }

  /// `parameter` as one row.
  Tensor as_row(std::string_view role, const Operand& parameter) const {
    const Tensor& values = checked(role, parameter);
    const Shape row{detail::size_of(lengths_)};
    return values.rank() == 0 ? broadcast_to(values, row) : with_shape(values, row);
  }

  /// `parameter` in a shape that broadcasts against the tensor.
  Tensor aligned(std::string_view role, const Operand& parameter) const {
    const Tensor& values = checked(role, parameter);
    if (values.rank() == 0 || are_last()) return values;
    Shape shape = x_.shape();
    for (const std::int64_t axis : others_) shape[axis] = 1;
    return reshape(values, shape);
  }

  /// Runs `op` on the tensor, laid out with these axes as its rows.
  Tensor run_on_rows(const auto& op, const auto&... rows) const {
    if (lengths_.size() == 1 && are_last()) return run_op(op, x_, rows...);
    Axes order = others_;
    for (const std::int64_t axis : axes_.list()) order.push_back(axis);
    Shape places = x_.shape();
    for (int place = 0; place < x_.rank(); ++place) places[order.begin()[place]] = place;

    const Tensor moved = transpose(x_, order);
    const Shape matrix{detail::size_of(detail::reduced(x_.shape(), axes_, false)), detail::size_of(lengths_)};
    const Tensor y = run_op(op, reshape(moved, matrix), rows...);
    return transpose(reshape(y, moved.shape()), std::vector(places.begin(), places.end()));
  }

 private:
  bool are_last() const { return others_.size() == 0 || others_.end()[-1] + 1 == std::ssize(others_); }

  const Tensor& checked(std::string_view role, const Operand& parameter) const {
    const Tensor& values = parameter.beside(x_, op_);
    detail::check_same_dtype(op_, x_, values);
    detail::check_same_device(op_, x_, values);
    if (values.rank() > 0 && values.shape() != lengths_) {
      fail<ShapeError>(op_, "for axes ", axes_.list(), " of ", x_, ", the ", role, " must be a number or have shape ",
                       lengths_, ", not ", values, ". Reshape it, or name the axes in the options.");
    }
    return values;
  }

  std::string_view op_;
  const Tensor& x_;
  AxisSet axes_;
  Axes others_;
  Shape lengths_;
};

}  // namespace

Tensor layer_norm(const Tensor& x, const Operand& scale, const Operand& offset, const LayerNormOptions& options) {
  const Features features(LayerNorm::name, x, options.axes, options.epsilon);
  return features.run_on_rows(LayerNorm{{}, options.epsilon}, features.as_row("scale", scale),
                              features.as_row("offset", offset));
}

Tensor rms_norm(const Tensor& x, const Operand& scale, const RMSNormOptions& options) {
  const Features features(RmsNorm::name, x, options.axes, options.epsilon);
  return features.run_on_rows(RmsNorm{{}, options.epsilon}, features.as_row("scale", scale));
}

Tensor group_norm(const Tensor& x, const Operand& scale, const Operand& offset, const GroupNormOptions& options) {
  constexpr std::string_view op = "group_norm";
  detail::check_rank_at_least(op, x, 2);
  const Features channels(op, x, options.axis, options.epsilon);
  const int axis = detail::checked_axis(op, x, options.axis);
  if (axis == 0) fail<ValueError>(op, "axis 0 of ", x, " is the batch, so the channels must be on another.");
  const std::int64_t count = x.shape()[axis];
  if (options.groups < 1 || count % options.groups != 0) {
    fail<ValueError>(op, "the ", count, " channels of ", x, " do not make ", options.groups,
                     " equal groups. Set .groups to a divisor of ", count, ".");
  }
  const Tensor scales = channels.aligned("scale", scale);
  const Tensor offsets = channels.aligned("offset", offset);
  const Shape grouped{x.shape()[0], detail::size_between(x.shape(), 1, axis), options.groups,
                      count / options.groups * detail::size_between(x.shape(), axis + 1, x.rank())};
  const Tensor z = layer_norm(reshape(x, grouped), 1, 0, {.axes = {1, 3}, .epsilon = options.epsilon});
  return reshape(z, x.shape()) * scales + offsets;
}

Tensor batch_norm(const Tensor& x, const Operand& scale, const Operand& offset, const Operand& mean,
                  const Operand& variance, const BatchNormOptions& options) {
  const Features channels("batch_norm", x, options.axis, options.epsilon);
  const Tensor spread = sqrt(channels.aligned("variance", variance) + options.epsilon);
  // A variance that has overflowed would quietly take every element to the offset.
  const Tensor factor = channels.aligned("scale", scale) * (1 / detail::unless_infinite(spread));
  // Folding the mean into the offset would save a step, but lose the digits of data far from 0.
  return (x - channels.aligned("mean", mean)) * factor + channels.aligned("offset", offset);
}

BatchNormTrainingResult batch_norm_training(const Tensor& x, const Operand& scale, const Operand& offset,
                                            const BatchNormOptions& options) {
  const Features channels("batch_norm_training", x, options.axis, options.epsilon);
  const Tensor scales = channels.aligned("scale", scale);
  const Tensor offsets = channels.aligned("offset", offset);
  const auto [deviations, variance, factor] = Moments(x, channels.other_axes(), options.epsilon, /*centered=*/true);
  return {deviations.scaled * (scales * factor) + offsets, reshape(deviations.mean(), channels.lengths()),
          reshape(variance * deviations.unit * deviations.unit, channels.lengths())};
}

detail::OpList detail::normalization_ops() { return list_ops<LayerNorm, RmsNorm>(); }

}  // namespace tapegrad
