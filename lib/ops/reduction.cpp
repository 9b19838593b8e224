#include <algorithm>

#include "launch/copy.hpp"
#include "launch/reduce.hpp"
#include "ops/complex/functions.hpp"
#include "ops/product_of_others.hpp"
#include "ops/reduced_axes.hpp"

namespace tapegrad {
namespace {

using detail::checked_reduction;
using detail::ReducedAxes;
using kernel::Reduction;

ReducedAxes checked_not_empty(std::string_view op, const Tensor& x, const Axes& axes, KeepDims keep) {
  const ReducedAxes over = checked_reduction(op, x, axes, keep);
  if (detail::reduced_count(x.shape(), over.axes) == 0) {
    detail::fail<ShapeError>(op, "axes ", over.axes.list(), " of ", x, " are empty, so there is no element to pick.");
  }
  return over;
}

struct Sum : builtin::Linear<Sum> {
  static constexpr std::string_view name = "sum";
  static constexpr auto linearity = detail::Linearity::sums;
  ReducedAxes over;

  auto settings() const { return over.axes; }

  Tensor compute(const Tensor& x) const {
    Tensor deferred = detail::ask_recipe(&detail::Deferred::summed, x, over.axes, over.keep);
    if (deferred.defined()) return deferred;
    if (is_floating(x.dtype())) return kernel::reduce(name, Reduction::sum, x, over.axes, over.keep);
    return kernel::sum_as_integers(name, x, int64, over.axes, over.keep);
  }
  Tensor gradient(const OpCall& call, Tensor dy) const {
    return broadcast_to(over.aligned(std::move(dy), call.input_shape()), call.input_shape());
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const { return over.output_axis(axis); }
  void batched(const BatchedCall& call) const { detail::batch_reduction(call, *this); }
};

struct CountNonzero : builtin::Discrete<CountNonzero> {
  static constexpr std::string_view name = "count_nonzero";
  ReducedAxes over;

  auto settings() const { return over.axes; }

  Tensor compute(const Tensor& x) const { return kernel::sum_as_integers(name, x, boolean, over.axes, over.keep); }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const { return over.output_axis(axis); }
  void batched(const BatchedCall& call) const { detail::batch_reduction(call, *this); }
};

struct Prod : detail::Reducing<Prod, Keeps::first> {
  static constexpr std::string_view name = "prod";

  // In float32, a long product would drift, and a partial one could underflow where the whole does not.
  Tensor compute(const Tensor& x) const {
    const bool floating = is_floating(x.dtype());
    const Tensor factors = kernel::contiguous(name, x, floating ? float64 : int64);
    const Tensor products = kernel::reduce(name, Reduction::product, factors, over.axes, over.keep);
    return floating ? kernel::contiguous(name, products, x.dtype()) : products;
  }

  // The reduced axes go to the front and become one.
  Tensor partials(const OpCall& call) const {
    const Tensor& x = call.input();
    if (x.size() == 0) return zeros_like(x);
    Axes order = over.axes.list();
    for (int axis = 0; axis < x.rank(); ++axis) {
      if (!over.axes.contains(axis)) order.push_back(axis);
    }
    Axes back;
    for (int axis = 0; axis < x.rank(); ++axis) back.push_back(std::ranges::find(order, axis) - order.begin());
    const Tensor moved = transpose(x, order);
    const Tensor columns = reshape(moved, {detail::reduced_count(x.shape(), over.axes), -1});
    return transpose(reshape(detail::product_of_others(columns, 0), moved.shape()), back);
  }
};

template <Reduction Kind>
struct Extreme : detail::Reducing<Extreme<Kind>, Keeps::all> {
  static constexpr std::string_view name = Kind == Reduction::max ? "max" : "min";

  Tensor compute(const Tensor& x) const { return kernel::reduce(name, Kind, x, this->over.axes, this->over.keep); }

  // An equal part for each tie. Nothing equals a result of NaN, which makes every part NaN.
  Tensor partials(const OpCall& call) const {
    const Tensor& x = call.input();
    const Tensor chosen = cast(x == this->over.aligned(call.output(), x.shape()), x.dtype());
    return chosen / sum(chosen, this->over.axes.list(), keepdims);
  }
  static bool zero_discards(const OpCall& /*call*/) { return true; }
};

// Of no booleans, the product is true and the largest is false.
template <Reduction Kind>
struct Quantifier : builtin::Discrete<Quantifier<Kind>> {
  static constexpr std::string_view name = Kind == Reduction::product ? "all" : "any";
  ReducedAxes over;

  auto settings() const { return over.axes; }

  Tensor compute(const Tensor& x) const {
    return kernel::reduce(name, Kind, kernel::contiguous(name, x, boolean), over.axes, over.keep);
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const { return over.output_axis(axis); }
  void batched(const BatchedCall& call) const { detail::batch_reduction(call, *this); }
};

template <Reduction Kind>
struct Locate : builtin::Discrete<Locate<Kind>> {
  static constexpr std::string_view name = Kind == Reduction::argmax ? "argmax" : "argmin";
  ReducedAxes over;

  auto settings() const { return over.axes; }

  Tensor compute(const Tensor& x) const { return kernel::reduce(name, Kind, x, over.axes, over.keep); }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const { return over.output_axis(axis); }
  void batched(const BatchedCall& call) const { detail::batch_reduction(call, *this); }
};

using All = Quantifier<Reduction::product>;
using Any = Quantifier<Reduction::max>;
using Max = Extreme<Reduction::max>;
using Min = Extreme<Reduction::min>;
using ArgMax = Locate<Reduction::argmax>;
using ArgMin = Locate<Reduction::argmin>;

// What counts as true where `x` is not zero.
Tensor truths(const Tensor& x) { return x.defined() && is_complex(x.dtype()) ? x != 0 : x; }

template <class Op>
Tensor pick(const Tensor& x, const Axes& axes, KeepDims keep) {
  Op op{};
  op.over = checked_not_empty(Op::name, x, axes, keep);
  return run_op(op, x);
}

}  // namespace

Tensor sum(const Tensor& x, const Axes& axes, KeepDims keep) {
  return run_op(Sum{{}, checked_reduction("sum", x, axes, keep)}, x);
}

Tensor mean(const Tensor& x, const Axes& axes, KeepDims keep) {
  const ReducedAxes over = checked_reduction("mean", x, axes, keep);
  if (!detail::has_derivatives(x.dtype())) {
    detail::fail<DTypeError>("mean", "needs a floating tensor, not ", x,
                             ". Use cast(x, float32), or floor_divide its sum.");
  }
  return run_op(Sum{{}, over}, x) / detail::reduced_count(x.shape(), over.axes);
}

Tensor prod(const Tensor& x, const Axes& axes, KeepDims keep) {
  const ReducedAxes over = checked_reduction(Prod::name, x, axes, keep);
  return is_complex(x.dtype()) ? detail::complex_prod(x, over.axes, over.keep) : run_op(Prod{{{}, over}}, x);
}

Tensor all(const Tensor& x, const Axes& axes, KeepDims keep) {
  return run_op(All{{}, checked_reduction(All::name, x, axes, keep)}, truths(x));
}

Tensor any(const Tensor& x, const Axes& axes, KeepDims keep) {
  return run_op(Any{{}, checked_reduction(Any::name, x, axes, keep)}, truths(x));
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, KeepDims keep) {
  return run_op(CountNonzero{{}, checked_reduction(CountNonzero::name, x, axes, keep)}, truths(x));
}

Tensor max(const Tensor& x, const Axes& axes, KeepDims keep) { return pick<Max>(x, axes, keep); }
Tensor min(const Tensor& x, const Axes& axes, KeepDims keep) { return pick<Min>(x, axes, keep); }
Tensor argmax(const Tensor& x, Axis axis, KeepDims keep) { return pick<ArgMax>(x, axis, keep); }
Tensor argmax(const Tensor& x, KeepDims keep) { return pick<ArgMax>(x, Axes::all(), keep); }
Tensor argmin(const Tensor& x, Axis axis, KeepDims keep) { return pick<ArgMin>(x, axis, keep); }
Tensor argmin(const Tensor& x, KeepDims keep) { return pick<ArgMin>(x, Axes::all(), keep); }

detail::OpList detail::reduction_ops() {
  return list_ops<Sum, CountNonzero, Prod, All, Any, Max, Min, ArgMax, ArgMin>();
}

}  // namespace tapegrad
