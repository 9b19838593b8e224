// Running an op's derivative rules, and holding their results to the shapes, dtypes and devices that they must have.
#pragma once

#include <span>

#include <tapegrad/core/scalar.hpp>

#include "core/block.hpp"
#include "dispatch/observer.hpp"

namespace tapegrad::detail {

/// One for each input or output of a call. Undefined stands for zero.
using Derivatives = pool::Vector<Tensor>;

/// One of the two rules of a call. It maps derivatives at its `given` ports to derivatives at its `resulting` ones:
/// from outputs to inputs in the phase `gradient`, and the other way in the phase `tangent`.
struct Rule {
  const OpCall& call;
  OpPhase phase;

  const OpDefinition& op() const { return OpCallAccess::op(call); }
  bool is_reverse() const { return phase == OpPhase::gradient; }
  std::span<const Port> given() const {
    return is_reverse() ? OpCallAccess::outputs(call) : OpCallAccess::inputs(call);
  }
  std::span<const Port> resulting() const {
    return is_reverse() ? OpCallAccess::inputs(call) : OpCallAccess::outputs(call);
  }

  /// Runs it just as it is written. It may consume `derivatives`.
  void run_bare(std::span<Tensor> derivatives, std::span<Tensor> results) const;
  /// Runs it on a copy of `derivatives`, and conforms the results. Those that nobody wants are undefined.
  Derivatives bare(std::span<const Tensor> derivatives) const;
  /// The same, with the care that a user's rule needs when it is itself being differentiated.
  Derivatives operator()(std::span<const Tensor> derivatives) const;
  void conform(std::span<Tensor> results) const;
};

/// Runs `action`, which fills `results`, as an invocation of `rule` that observers see.
void run_observed(const Rule& rule, std::span<const Tensor> given, std::span<const Tensor> results,
                  const auto& action) {
  if (!is_observed()) return action();
  const Derivatives held(given.begin(), given.end());
  pool::Vector<const Tensor*> inputs;
  for (const Tensor& tensor : held) inputs.push_back(&tensor);
  ObservedInvocation invocation({rule.call.name(), rule.phase, inputs, &rule.call});
  action();
  invocation.finish(results);
}

void run_backward_with_care(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients);

/// Runs the reverse rule of `call`, which may consume `cotangents`.
inline void run_backward(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
  const OpDefinition& op = OpCallAccess::op(call);
  const bool plain = op.backward && !is_observed() && op.own_rules;
  plain ? op.backward(call, cotangents, gradients) : run_backward_with_care(call, cotangents, gradients);
}

Tensor undo_broadcasting(const OpCall& call, std::size_t input, const Tensor& gradient);

/// Gives a defined gradient the shape of its wanted input, or fails if the rule that made it is at fault.
inline void conform_gradient(const OpCall& call, std::size_t input, Tensor& gradient) {
  const ValueInfo& info = *OpCallAccess::inputs(call)[input].info;
  const Block& block = block_of(gradient);
  if (block.shape != *info.shape || block.dtype != info.dtype || block.device != info.device) {
    gradient = undo_broadcasting(call, input, gradient);
  }
}

/// A tensor like the one that `info` describes, with `value` everywhere.
Tensor filled_like(const ValueInfo& info, const Scalar& value);

}  // namespace tapegrad::detail
