// Running an op's derivative rules, and holding their results to the shapes, dtypes and devices that they must have.
#pragma once

#include <span>

#include "core/block.hpp"
#include "dispatch/observer.hpp"

namespace tapegrad::detail {

/// Runs `rule` as a step that observers see.
void run_observed(OpDefinition::Rule rule, OpPhase phase, const OpCall& call, std::span<Tensor> given,
                  std::span<Tensor> results);

/// Runs the reverse rule of `call`, which may consume `cotangents`. An undefined gradient stands for zero.
inline void run_backward(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
  const OpDefinition::Rule rule = OpCallAccess::op(call).backward;
  if (!rule) {
    std::size_t input = 0;
    while (!call.wants(input)) ++input;
    refuse_missing_derivative(call, input);
  }
  is_observed() ? run_observed(rule, OpPhase::gradient, call, cotangents, gradients)
                : rule(call, cotangents, gradients);
}

Tensor undo_broadcasting(const OpCall& call, std::size_t input, const Tensor& gradient);

/// Gives a defined gradient the shape of its wanted input, or fails if the rule that made it is at fault.
inline void conform_gradient(const OpCall& call, std::size_t input, Tensor& gradient) {
  const Trace& trace = *OpCallAccess::inputs(call)[input].trace;
  const Block& block = block_of(gradient);
  if (block.shape != *trace.shape || block.dtype != trace.dtype || block.device != trace.device) {
    gradient = undo_broadcasting(call, input, gradient);
  }
}

}  // namespace tapegrad::detail
