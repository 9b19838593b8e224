// Running an op's derivative rules, and holding their results to the shapes and dtypes that they must have.
#pragma once

#include <span>

#include "dispatch/observer.hpp"

namespace tapegrad::detail {

/// Runs `rule` as a step that observers see.
void run_observed(OpDefinition::Rule rule, Phase phase, const OpCall& call, std::span<Tensor> given,
                  std::span<Tensor> results);

/// Undoes broadcasting in a gradient that does not have its input's shape and dtype, or fails.
Tensor conform_gradient(const OpCall& call, std::size_t input, const Tensor& gradient);

/// Runs the reverse rule of `call`, which may consume `cotangents`. Each wanted input gets a gradient of its own shape,
/// or an undefined one for zero.
inline void run_backward(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
  const OpDefinition::Rule rule = OpCallAccess::op(call).backward;
  for (std::size_t input = 0; !rule; ++input) {
    if (call.wants(input)) refuse_missing_derivative(call, input);
  }
  is_observed() ? run_observed(rule, Phase::gradient, call, cotangents, gradients) : rule(call, cotangents, gradients);
  for (std::size_t input = 0; input < gradients.size(); ++input) {
    Tensor& gradient = gradients[input];
    if (!gradient.defined()) continue;
    const Trace* trace = OpCallAccess::inputs(call)[input].trace;
    if (!call.wants(input)) {
      gradient = {};
    } else if (gradient.shape() != *trace->shape || gradient.dtype() != trace->dtype) {
      gradient = conform_gradient(call, input, gradient);
    }
  }
}

}  // namespace tapegrad::detail
