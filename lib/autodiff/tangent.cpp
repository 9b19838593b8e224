#include "autodiff/tangent.hpp"

#include "autodiff/rules.hpp"
#include "autodiff/tape.hpp"
#include "core/checks.hpp"
#include "kernel/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

void conform_tangent(const OpDefinition& op, std::size_t index, const Tensor& output, Tensor& tangent) {
  check_same_device(op.name, output, tangent);
  if (tangent.shape() == output.shape() && tangent.dtype() == output.dtype()) return;
  if (tangent.dtype() != output.dtype() || !op.broadcasts || !broadcasts_to(tangent.shape(), output.shape())) {
    fail<GradientError>(op.name, "its forward rule gave ", tangent, " for output ", index, ", which is ", output,
                        ". A tangent has the dtype and shape of its value.");
  }
  tangent = broadcast_to(tangent, output.shape());
}

// A gradient with no path from the cotangents is either zero whatever they are, or was computed where no tape sees.
void check_transposable(const OpCall& call, std::span<const std::size_t> pathless) {
  const NoRecording unrecorded;
  std::vector<Tensor> cotangents(call.output_count()), gradients(call.input_count());
  for (std::size_t i = 0; i < cotangents.size(); ++i) {
    if (!is_floating(call.output_dtype(i))) continue;
    // Unequal weights, since some rules send a constant to zero.
    const Tensor like = zeros_for(*OpCallAccess::outputs(call)[i].trace);
    const DeviceScope beside(like.device());
    cotangents[i] = reshape(cast(arange(like.size()), like.dtype()) + 1, like.shape());
  }
  run_backward(call, cotangents, gradients);
  for (const std::size_t i : pathless) {
    if (!gradients[i].defined() || sum(gradients[i] != 0).item<std::int64_t>() == 0) continue;
    fail<GradientError>(call.name(), "forward mode cannot transpose its backward rule, whose gradient for input ", i,
                        " is not made of differentiable ops. Give it a forward rule too.");
  }
}

}  // namespace

Tensor zeros_for(const Trace& trace) { return kernel::repeated("zeros", *trace.shape, 0, trace.dtype, trace.device); }

void transpose_backward(const OpCall& call, std::span<Tensor> tangents, std::span<Tensor> results) {
  std::vector<Tensor> cotangents(results.size());
  std::vector<Source> sources;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!is_floating(call.output_dtype(i))) continue;
    cotangents[i] = zeros_for(*OpCallAccess::outputs(call)[i].trace);
    sources.emplace_back(cotangents[i]);
  }
  GradientTape tape({.watch_accessed_variables = false});
  tape.watch(sources);
  std::vector<Tensor> gradients(tangents.size());
  run_backward(call, cotangents, gradients);
  std::vector<std::size_t> pathless;
  for (std::size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined() || !call.wants(i)) continue;
    conform_gradient(call, i, gradients[i]);
    if (!TapeAccess::tape(tape).tracks(gradients[i])) pathless.push_back(i);
  }
  if (!pathless.empty()) check_transposable(call, pathless);
  const std::vector<Tensor> found = pull_back(call.name(), tape, gradients, tangents, sources);
  for (std::size_t i = 0, next = 0; i < results.size(); ++i) {
    if (is_floating(call.output_dtype(i))) results[i] = found[next++];
  }
}

void push_forward(const Application& application, std::span<Tensor> tangents, std::span<Tensor> results) {
  const auto& [op, attributes, inputs, outputs] = application;
  constexpr std::uint32_t pass = 1;
  Keeps keeps = Keeps::nothing;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (tangents[i].defined()) keeps = keeps | op.keeps_for(i);
  }
  // A rule sees just what a tape would have kept, so that a wrong Keeps fails alike in both modes.
  pool::Vector<Trace> traces;
  pool::Vector<Port> ports;
  traces.reserve(inputs.size() + outputs.size());
  ports.reserve(inputs.size() + outputs.size());
  const auto add_port = [&](const Tensor& tensor, bool kept, bool wanted) {
    traces.push_back({&tensor.shape(), wanted ? pass : 0, tensor.dtype(), tensor.device()});
    ports.push_back({kept || !is_floating(tensor.dtype()) ? tensor : Tensor(), &traces.back()});
  };
  for (std::size_t i = 0; i < inputs.size(); ++i) add_port(*inputs[i], keeps_input(keeps, i), tangents[i].defined());
  for (const Tensor& output : outputs) add_port(output, keeps_output(keeps), false);

  const OpCall call = OpCallAccess::make(op, attributes, std::span(ports).first(inputs.size()),
                                         std::span(ports).last(outputs.size()), pass);
  const OpDefinition::Rule rule = op.forward ? op.forward : transpose_backward;
  is_observed() ? run_observed(rule, OpPhase::tangent, call, tangents, results) : rule(call, tangents, results);
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!is_floating(outputs[i].dtype())) continue;
    if (!results[i].defined()) results[i] = zeros_for(traces[inputs.size() + i]);
    conform_tangent(op, i, outputs[i], results[i]);
  }
}

}  // namespace tapegrad::detail
