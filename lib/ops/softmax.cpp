#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/softmax.hpp>

#include "device/formulas/precision.hpp"
#include "launch/rows.hpp"
#include "ops/fused.hpp"
#include "ops/op.hpp"
#include "ops/softmax_backward.hpp"

namespace tapegrad {
namespace {

using kernel::RowFunction;

// The reverse rule of `Forward` in one kernel, from the incoming derivative and the output.
template <class Forward>
struct Backward : detail::BackwardOf<Backward<Forward>, Forward> {
  RowFunction function;
  int axis;

  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  Tensor compute(const Tensor& incoming, const Tensor& y) const {
    return kernel::map_along(Backward::name, function, axis, incoming, y);
  }
  void batched(const BatchedCall& call) const {
    const Backward op{{}, function, axis + 1};
    detail::run_on_batch(call, &op);
  }
};

struct Softmax : builtin::General<Softmax, Keeps::output> {
  static constexpr std::string_view name = "softmax";
  int axis;

  auto settings() const { return axis; }

  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::softmax, axis, x); }
  void batched(const BatchedCall& call) const {
    const Softmax op{{}, axis + 1};
    detail::run_on_batch(call, &op);
  }

  Tensor gradient(const OpCall& call, const Tensor& incoming) const {
    return detail::softmax_backward(incoming, call.output(), axis, /*discards=*/false);
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const { return gradient(call, tangents[0]); }
};

struct LogSoftmax : builtin::General<LogSoftmax, Keeps::output> {
  static constexpr std::string_view name = "log_softmax";
  int axis;

  auto settings() const { return axis; }

  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::log_softmax, axis, x); }
  void batched(const BatchedCall& call) const {
    const LogSoftmax op{{}, axis + 1};
    detail::run_on_batch(call, &op);
  }

  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    if (detail::may_fuse_rule())
      return run_op(Backward<LogSoftmax>{{}, RowFunction::log_softmax_backward, axis}, dy, call.output());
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

struct Sparsemax : builtin::General<Sparsemax, Keeps::output> {
  static constexpr std::string_view name = "sparsemax";
  int axis;

  auto settings() const { return axis; }

  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::sparsemax, axis, x); }
  void batched(const BatchedCall& call) const {
    const Sparsemax op{{}, axis + 1};
    detail::run_on_batch(call, &op);
  }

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

Tensor detail::softmax_backward(const Tensor& incoming, const Tensor& y, int axis, bool discards) {
  const RowFunction fused = discards ? RowFunction::attention_weights_backward : RowFunction::softmax_backward;
  if (detail::may_fuse_rule()) return run_op(Backward<Softmax>{{}, fused, axis}, incoming, y);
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
