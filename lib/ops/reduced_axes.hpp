#pragma once

#include <utility>

#include "ops/op.hpp"

namespace tapegrad::detail {

/// The checked arguments of a reduction.
struct ReducedAxes {
  AxisSet axes;
  bool keep;

  /// A result, or its derivative, in a shape that broadcasts against the input.
  Tensor aligned(Tensor result, const Shape& input) const {
    return result.rank() == 0 ? result : with_shape(std::move(result), reduced(input, axes, true));
  }

  int output_axis(int axis) const {
    if (axes.contains(axis)) return mixes;
    int place = axis;
    for (int earlier = 0; earlier < axis && !keep; ++earlier) place -= axes.contains(earlier) ? 1 : 0;
    return place;
  }
};

/// The batching rule of an op whose attributes include the `ReducedAxes over`.
template <class Op>
void batch_reduction(const BatchedCall& call, Op op) {
  op.over.axes = op.over.axes.shifted();
  run_on_batch(call, &op);
}

inline ReducedAxes checked_reduction(std::string_view op, const Tensor& x, const Axes& axes, KeepDims keep) {
  return {checked_axes(op, x, axes), static_cast<bool>(keep)};
}

/// The base of a reduction with `Tensor partials(const OpCall&)`: at each element, the slope of its own result.
template <class Op, Keeps Kept>
struct Reducing : builtin::General<Op, Kept> {
  ReducedAxes over;

  auto settings() const { return over.axes; }

  Tensor gradient(const OpCall& call, Tensor dy) const {
    return chain(over.aligned(std::move(dy), call.input_shape()), self().partials(call), Op::zero_discards(call));
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    return sum(chain(tangents[0], self().partials(call), Op::zero_discards(call)), over.axes.list(),
               KeepDims(over.keep));
  }
  static bool zero_discards(const OpCall& /*call*/) { return false; }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const { return over.output_axis(axis); }
  void batched(const BatchedCall& call) const { batch_reduction(call, self()); }

 private:
  const Op& self() const { return static_cast<const Op&>(*this); }
};

}  // namespace tapegrad::detail
