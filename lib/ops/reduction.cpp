#include "kernel/copy.hpp"
#include "kernel/reduce.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::AxisSet;
using kernel::Reduction;

struct ReducedAxes {
  AxisSet axes;
  bool keep;

  /// A result, or its derivative, in a shape that broadcasts against the input.
  Tensor aligned(Tensor reduced, const Shape& input) const {
    return reduced.rank() == 0 ? reduced : detail::with_shape(std::move(reduced), detail::reduced(input, axes, true));
  }
};

ReducedAxes checked(std::string_view op, const Tensor& x, const Axes& axes, KeepDims keep) {
  return {detail::checked_axes(op, x, axes), static_cast<bool>(keep)};
}

ReducedAxes checked_not_empty(std::string_view op, const Tensor& x, const Axes& axes, KeepDims keep) {
  const ReducedAxes over = checked(op, x, axes, keep);
  if (detail::reduced_count(x.shape(), over.axes) == 0) {
    detail::fail<ShapeError>(op, "axes ", over.axes.list(), " of ", x, " are empty, so there is no element to pick.");
  }
  return over;
}

struct Sum : Linear<Sum> {
  static constexpr std::string_view name = "sum";
  ReducedAxes over;

  Tensor compute(const Tensor& x) const {
    const Tensor terms = is_floating(x.dtype()) ? x : kernel::contiguous(name, x, int64);
    return kernel::reduce(name, Reduction::sum, terms, over.axes, over.keep);
  }
  Tensor gradient(const OpCall& call, Tensor dy) const {
    return broadcast_to(over.aligned(std::move(dy), call.input_shape()), call.input_shape());
  }
};

template <Reduction Kind>
struct Extreme : General<Extreme<Kind>> {
  static constexpr std::string_view name = Kind == Reduction::max ? "max" : "min";
  ReducedAxes over;

  Tensor compute(const Tensor& x) const { return kernel::reduce(name, Kind, x, over.axes, over.keep); }

  // What each element has of the result: an equal part for each tie, or for each NaN.
  Tensor shares(const OpCall& call) const {
    const Tensor& x = call.input();
    const Tensor chosen = cast(x == over.aligned(call.output(), x.shape()) || not_equal(x, x), x.dtype());
    return chosen / sum(chosen, over.axes.list(), keepdims);
  }
  Tensor gradient(const OpCall& call, Tensor dy) const {
    return absorbing_multiply(over.aligned(std::move(dy), call.input_shape()), shares(call));
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    return run_op(Sum{{}, over}, absorbing_multiply(tangents[0], shares(call)));
  }
};

template <Reduction Kind>
struct Locate : Discrete<Locate<Kind>> {
  static constexpr std::string_view name = Kind == Reduction::argmax ? "argmax" : "argmin";
  ReducedAxes over;

  Tensor compute(const Tensor& x) const { return kernel::reduce(name, Kind, x, over.axes, over.keep); }
};

using Max = Extreme<Reduction::max>;
using Min = Extreme<Reduction::min>;
using ArgMax = Locate<Reduction::argmax>;
using ArgMin = Locate<Reduction::argmin>;

template <class Op>
Tensor pick(const Tensor& x, const Axes& axes, KeepDims keep) {
  return run_op(Op{{}, checked_not_empty(Op::name, x, axes, keep)}, x);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, KeepDims keep) {
  return run_op(Sum{{}, checked("sum", x, axes, keep)}, x);
}

Tensor mean(const Tensor& x, const Axes& axes, KeepDims keep) {
  const ReducedAxes over = checked("mean", x, axes, keep);
  if (!is_floating(x.dtype())) {
    detail::fail<DTypeError>("mean", "needs a floating tensor, not ", x,
                             ". Use cast(x, float32), or floor_divide its sum.");
  }
  return run_op(Sum{{}, over}, x) / detail::reduced_count(x.shape(), over.axes);
}

Tensor max(const Tensor& x, const Axes& axes, KeepDims keep) { return pick<Max>(x, axes, keep); }
Tensor min(const Tensor& x, const Axes& axes, KeepDims keep) { return pick<Min>(x, axes, keep); }
Tensor argmax(const Tensor& x, Axis axis, KeepDims keep) { return pick<ArgMax>(x, axis, keep); }
Tensor argmax(const Tensor& x, KeepDims keep) { return pick<ArgMax>(x, Axes::all(), keep); }
Tensor argmin(const Tensor& x, Axis axis, KeepDims keep) { return pick<ArgMin>(x, axis, keep); }
Tensor argmin(const Tensor& x, KeepDims keep) { return pick<ArgMin>(x, Axes::all(), keep); }

detail::OpList detail::reduction_ops() { return list_ops<Sum, Max, Min, ArgMax, ArgMin>(); }

}  // namespace tapegrad
