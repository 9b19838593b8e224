#include "autodiff/rules.hpp"

#include "ops/op.hpp"

namespace tapegrad::detail {

void run_observed(OpDefinition::Rule rule, OpPhase phase, const OpCall& call, std::span<Tensor> given,
                  std::span<Tensor> results) {
  const pool::Vector<Tensor> held(given.begin(), given.end());
  pool::Vector<const Tensor*> inputs;
  for (const Tensor& tensor : held) inputs.push_back(&tensor);
  ObservedStep step({call.name(), phase, inputs, &call});
  rule(call, given, results);
  step.finish(results);
}

Tensor undo_broadcasting(const OpCall& call, std::size_t input, const Tensor& gradient) {
  const Shape& shape = call.input_shape(input);
  if (const Device device = OpCallAccess::inputs(call)[input].trace->device; gradient.device() != device) {
    fail<DeviceError>(call.name(), "its derivative rule gave a gradient on ", gradient.device(), " for input ", input,
                      ", which is on ", device,
                      ". Move it with to(device), or make constants with zeros_like and its kin.");
  }
  if (gradient.dtype() != call.input_dtype(input) || !OpCallAccess::op(call).broadcasts ||
      !broadcasts_to(shape, gradient.shape())) {
    fail<GradientError>(call.name(), "its derivative rule gave ", gradient, " for input ", input, ", which is ",
                        call.input_dtype(input), shape, ". A gradient has the dtype and shape of its input.");
  }
  return sum_to_shape(gradient, shape);
}

}  // namespace tapegrad::detail
