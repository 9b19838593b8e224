#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/softmax.hpp>

#include "kernel/precision.hpp"
#include "kernel/rows.hpp"
#include "ops/op.hpp"
#include "ops/softmax_chain.hpp"

namespace tapegrad {
namespace {

using kernel::RowFunction;

struct Softmax : General<Softmax, Keeps::output> {
  static constexpr std::string_view name = "softmax";
  int axis;

  bool keeps_rows(const OpCall& /*call*/) const { return axis != 0; }
  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::softmax, axis, x); }

  Tensor gradient(const OpCall& call, const Tensor& incoming) const {
    return detail::softmax_chain(name, incoming, call.output(), axis, /*discards=*/false);
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const { return gradient(call, tangents[0]); }
};

struct LogSoftmax : General<LogSoftmax, Keeps::output> {
  static constexpr std::string_view name = "log_softmax";
  int axis;

  bool keeps_rows(const OpCall& /*call*/) const { return axis != 0; }
  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::log_softmax, axis, x); }

  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    if (!is_recording()) return kernel::map_along(name, RowFunction::log_softmax_chain, axis, dy, call.output());
    const Tensor p = exp(call.output());
    return detail::balanced(dy - detail::chain_multiply(sum(dy, axis, keepdims), p), p, axis);
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    const Tensor p = exp(call.output());
    // Moving all logits alike changes nothing, and holding a nearly certain one still leaves nothing to cancel.
    const Tensor moves = tangents[0] - sum(where(p > kernel::nearly_certain, tangents[0], 0), axis, keepdims);
    return moves - sum(detail::chain_multiply(moves, p), axis, keepdims);
  }
};

struct Sparsemax : General<Sparsemax, Keeps::output> {
  static constexpr std::string_view name = "sparsemax";
  int axis;

  bool keeps_rows(const OpCall& /*call*/) const { return axis != 0; }
  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::sparsemax, axis, x); }

  // The Jacobian is symmetric: it centres the elements that have some probability, and drops the others.
  Tensor gradient(const OpCall& call, const Tensor& incoming) const {
    const Tensor support = call.output() != 0;
    const Tensor count = sum(cast(support, incoming.dtype()), axis, keepdims);
    return where(support, incoming - sum(where(support, incoming, 0), axis, keepdims) / count, 0);
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const { return gradient(call, tangents[0]); }
};

template <class Op>
Tensor run_along(const Tensor& x, Axis axis) {
  detail::check_floating(Op::name, x);
  return run_op(Op{{}, detail::checked_axis(Op::name, x, axis)}, x);
}

}  // namespace

Tensor detail::softmax_chain(std::string_view op, const Tensor& incoming, const Tensor& y, int axis, bool discards) {
  const RowFunction fused = discards ? RowFunction::attention_weights_chain : RowFunction::softmax_chain;
  if (!is_recording()) return kernel::map_along(op, fused, axis, incoming, y);
  return balanced(chain(incoming - sum(chain(incoming, y, discards), axis, keepdims), y, discards), y, axis);
}

Tensor detail::balanced(const Tensor& gradient, const Tensor& probabilities, int axis) {
  // An infinity or a NaN stays as it is, and so does a zero, with its sign.
  const Tensor cancels = probabilities > kernel::nearly_certain && isfinite(gradient);
  const Tensor others = sum(where(cancels, 0, gradient), axis, keepdims);
  return where(cancels && others != 0, -others, gradient);
}

Tensor detail::SoftmaxFunction::operator()(const Tensor& x, Axis axis) const { return run_along<Softmax>(x, axis); }

Tensor detail::LogSoftmaxFunction::operator()(const Tensor& x, Axis axis) const {
  return run_along<LogSoftmax>(x, axis);
}

Tensor detail::SparsemaxFunction::operator()(const Tensor& x, Axis axis) const { return run_along<Sparsemax>(x, axis); }

detail::OpList detail::softmax_ops() { return list_ops<Softmax, LogSoftmax, Sparsemax>(); }

}  // namespace tapegrad
