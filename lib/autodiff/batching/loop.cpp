// Running an op, or a user's derivative rule, on one example at a time.
#include <algorithm>

#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/slice.hpp>

#include "autodiff/batching/level.hpp"
#include "core/log.hpp"
#include "ops/op.hpp"
#include "ops/stacking.hpp"

namespace tapegrad::detail {

// An empty batch takes one round too, on zeros, to learn the shapes of the results.
class Level::Loop {
 public:
  Loop(const Level& level, std::string_view op, std::string_view what)
      : level_(level), op_(op), one_at_a_time_(level.draws_outside()) {
    log_debug(message(op, " has no batching rule for this call, so ", what, " runs once for each of ", level.size(),
                      " examples."));
  }

  std::size_t rounds() const { return static_cast<std::size_t>(std::max<std::int64_t>(level_.size(), 1)); }

  /// The value of `tensor` in each round. It may be undefined, or shared.
  std::vector<Tensor> examples_of(const Tensor& tensor) const {
    if (!level_.find(tensor)) return std::vector<Tensor>(rounds(), tensor);
    const NoOverrides plain;
    if (level_.size() == 0) return {cast(level_.total(tensor), tensor.dtype())};
    std::vector<Tensor> parts = unstack(level_.unwrap(tensor), 0);
    for (Tensor& part : parts) part = with_shape(std::move(part), tensor.shape());
    return parts;
  }

  /// Takes the results of the next round. Undefined stands for zeros.
  void add(std::span<const Tensor> results) {
    if (done_ == 0) results_.resize(results.size());
    if (results.size() != results_.size()) refuse(results_.size(), " and ", results.size(), " outputs");
    // A result is still batched if it came of a value that the op holds beside its inputs.
    for (std::size_t i = 0; i < results.size(); ++i) {
      results_[i].push_back(level_.find(results[i]) ? examples_of(results[i])[done_] : results[i]);
    }
    ++done_;
  }

  Derivatives batched_results() {
    Derivatives batched;
    for (Derivatives& parts : results_) batched.push_back(stacked(parts));
    return batched;
  }

 private:
  [[noreturn]] void refuse(const auto&... difference) const {
    fail<ShapeError>(op_, "under vmap, it gave ", difference..., " for two examples. Pad its results to one shape, ",
                     "or loop over the examples.");
  }

  Tensor stacked(Derivatives& parts) const {
    const auto first = std::ranges::find_if(parts, &Tensor::defined);
    if (first == parts.end()) return {};
    const Shape shape = first->shape();
    const NoOverrides plain;
    for (Tensor& part : parts) {
      if (!part.defined()) part = zeros_like(*first);
      if (part.shape() != shape || part.dtype() != first->dtype()) refuse(*first, " and ", part);
    }
    const Shape stored = without_axis(level_.physical_shape(shape), 0);
    for (Tensor& part : parts) part = with_shape(std::move(part), stored);
    const Tensor physical = stack_alike(parts, 0);
    return level_.wrap(level_.size() == 0 ? slice(physical, range(0, 0)) : physical, shape);
  }

  const Level& level_;
  std::string_view op_;
  DrawScope one_at_a_time_;
  std::vector<Derivatives> results_;  // for each output, that of each round
  std::size_t done_ = 0;
};

std::span<Tensor> Level::loop_op(const OpDefinition& op, const void* attributes, Inputs inputs,
                                 const Computation& computation) const {
  Loop loop(*this, op.name, "it");
  std::vector<std::vector<Tensor>> examples;
  for (const Tensor* input : inputs) examples.push_back(loop.examples_of(*input));
  Derivatives given(inputs.size());
  for (std::size_t round = 0; round < loop.rounds(); ++round) {
    for (std::size_t i = 0; i < given.size(); ++i) given[i] = examples[i][round];
    loop.add(invoke(op, attributes, given, computation));
  }
  Derivatives results = loop.batched_results();
  const std::span outputs = computation.resize(computation.result, results.size());
  std::ranges::move(results, outputs.begin());
  return outputs;
}

Derivatives Level::loop_rule(const OpCall& call, std::span<const Tensor> derivatives, const ExampleRule& rule) const {
  Loop loop(*this, call.name(), "its derivative");
  const std::span inputs = OpCallAccess::inputs(call), outputs = OpCallAccess::outputs(call);
  pool::Vector<Port> ports(inputs.begin(), inputs.end());
  ports.insert(ports.end(), outputs.begin(), outputs.end());
  std::vector<std::vector<Tensor>> kept, given;
  for (const Port& port : ports) kept.push_back(loop.examples_of(port.kept));
  for (const Tensor& derivative : derivatives) given.push_back(loop.examples_of(derivative));

  Derivatives of_one(derivatives.size());
  for (std::size_t round = 0; round < loop.rounds(); ++round) {
    for (std::size_t i = 0; i < ports.size(); ++i) ports[i].kept = kept[i][round];
    for (std::size_t i = 0; i < of_one.size(); ++i) of_one[i] = given[i][round];
    loop.add(rule(OpCallAccess::with_ports(call, ports), of_one));
  }
  return loop.batched_results();
}

}  // namespace tapegrad::detail
