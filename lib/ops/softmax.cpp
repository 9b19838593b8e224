#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/softmax.hpp>

#include "kernel/rows.hpp"
#include "ops/op.hpp"
#include "ops/softmax_chain.hpp"

namespace tapegrad {
namespace {

using kernel::RowFunction;

struct Softmax : General<Softmax, Keeps::output> {
  static constexpr std::string_view name = "softmax";
  int axis;

  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::softmax, axis, x); }

  Tensor gradient(const OpCall& call, const Tensor& incoming) const {
    return detail::softmax_chain(name, incoming, call.output(), axis);
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const { return gradient(call, tangents[0]); }
};

struct LogSoftmax : General<LogSoftmax, Keeps::output> {
  static constexpr std::string_view name = "log_softmax";
  int axis;

  Tensor compute(const Tensor& x) const { return kernel::map_along(name, RowFunction::log_softmax, axis, x); }

  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    if (!is_recording()) return kernel::map_along(name, RowFunction::log_softmax_chain, axis, dy, call.output());
    return dy - absorbing_multiply(sum(dy, axis, keepdims), exp(call.output()));
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    return tangents[0] - sum(absorbing_multiply(tangents[0], exp(call.output())), axis, keepdims);
  }
};

struct Sparsemax : General<Sparsemax, Keeps::output> {
  static constexpr std::string_view name = "sparsemax";
  int axis;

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

Tensor detail::softmax_chain(std::string_view op, const Tensor& incoming, const Tensor& y, int axis) {
  if (!is_recording()) return kernel::map_along(op, RowFunction::softmax_chain, axis, incoming, y);
  return absorbing_multiply(incoming - sum(absorbing_multiply(incoming, y), axis, keepdims), y);
}

Tensor detail::SoftmaxFunction::operator()(const Tensor& x, Axis axis) const { return run_along<Softmax>(x, axis); }

Tensor detail::LogSoftmaxFunction::operator()(const Tensor& x, Axis axis) const {
  return run_along<LogSoftmax>(x, axis);
}

Tensor detail::SparsemaxFunction::operator()(const Tensor& x, Axis axis) const { return run_along<Sparsemax>(x, axis); }

detail::OpList detail::softmax_ops() { return list_ops<Softmax, LogSoftmax, Sparsemax>(); }

}  // namespace tapegrad
