#include <tapegrad/ops/softmax.hpp>

#include "kernel/rows.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using kernel::RowFunction;

struct Softmax : General<Softmax, Keeps::output> {
  static constexpr std::string_view name = "softmax";
  int axis;

  Tensor compute(const Tensor& x) const { return kernel::map_rows(name, RowFunction::softmax, axis, x); }

  Tensor gradient(const OpCall& call, const Tensor& incoming) const {
    const Tensor& y = call.output();
    if (!is_recording()) return kernel::map_rows(name, RowFunction::softmax_chain, axis, incoming, y);
    return absorbing_multiply(incoming - sum(absorbing_multiply(incoming, y), axis, keepdims), y);
  }

  // The Jacobian is symmetric.
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const { return gradient(call, tangents[0]); }
};

}  // namespace

Tensor detail::SoftmaxFunction::operator()(const Tensor& x, Axis axis) const {
  check_floating(Softmax::name, x);
  return run_op(Softmax{{}, checked_axis(Softmax::name, x, axis)}, x);
}

detail::OpList detail::softmax_ops() { return list_ops<Softmax>(); }

}  // namespace tapegrad
