#include <optional>

#include "core/block.hpp"
#include "core/checks.hpp"
#include "core/memory_errors.hpp"
#include "dispatch/observer.hpp"
#include "dispatch/recorder.hpp"

namespace tapegrad {

void OpCall::refuse(const char* side, std::size_t index, std::size_t count) const {
  if (index >= count) {
    detail::fail<GradientError>(name(), "its derivative asked for ", side, " ", index, ", but it has ", count, ".");
  }
  detail::fail<GradientError>(name(), "its derivative asked for ", side, " ", index,
                              ", which was not kept. Name it in the op's Keeps.");
}

namespace detail {

void refuse_missing_derivative(const OpCall& call, std::size_t input) {
  fail<GradientError>(call.name(), "no derivative is defined by its input ", input,
                      ". Give the op a rule, use a GradientOverride, or cut the path with stop_gradient.");
}

void invoke(const OpDefinition& op, const void* attributes, Inputs inputs, Computation computation) {
  for (const Tensor* input : inputs) {
    if (!input->defined() || input->device() != inputs[0]->device()) check_same_device(op.name, *inputs[0], *input);
  }
  std::optional<ObservedStep> step;
  if (is_observed()) step.emplace(Step{op.name, OpPhase::value, inputs, nullptr});

  std::span<Tensor> outputs;
  {
    std::optional<NoRecording> paused;
    if (thread_state.listening > 0) paused.emplace();
    with_memory_errors(op.name, "its work", [&] { computation.run(computation.closure, outputs); });
  }
  for (Tensor& output : outputs) {
    if (!output.defined()) fail<ValueError>(op.name, "its compute returned an undefined tensor.");
    output = with_fresh_id(std::move(output));
  }

  if (step) step->finish(outputs);
  record({op, attributes, inputs, outputs});
}

void invoke(const OpDefinition& op, const void* attributes, std::span<const Tensor> inputs, Computation computation) {
  pool::Vector<const Tensor*> pointers;
  pointers.reserve(inputs.size());
  for (const Tensor& input : inputs) pointers.push_back(&input);
  invoke(op, attributes, Inputs(pointers), computation);
}

}  // namespace detail
}  // namespace tapegrad
