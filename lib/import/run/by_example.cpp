#include "import/run/by_example.hpp"

#include <memory>

#include <tapegrad/autodiff/transforms.hpp>
#include <tapegrad/core/error.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/op_kinds.hpp>
#include <tapegrad/ops/reduction.hpp>

namespace tapegrad::importer {
namespace {

using Tensors = std::vector<Tensor>;
using Places = std::vector<std::size_t>;

Tensors picked(std::span<const Tensor> tensors, const Places& places) {
  Tensors some;
  for (const std::size_t place : places) some.push_back(tensors[place]);
  return some;
}

void check_repeats(const Tensor& first, const Tensor& again) {
  if (first.shape() == again.shape() && all(first == again || isnan(first)).item<bool>()) return;
  throw GradientError(
      "vmap: this model runs once for each example, and again for a derivative, but gave other results the second "
      "time. If it draws random numbers, loop over the examples yourself.");
}

// Its gradient is another such op, so that derivatives of every order see one example at a time.
struct ByExample : General<ByExample, Keeps::all> {
  static constexpr std::string_view name = "model";

  std::shared_ptr<const ModelCall> function;

  Tensors compute(std::span<const Tensor> inputs) const { return (*function)(inputs); }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    Places sources, targets;
    Tensors operands;  // the inputs, the targets, and their cotangents
    for (std::size_t i = 0; i < call.input_count(); ++i) {
      operands.push_back(call.input(i));
      if (call.wants(i)) sources.push_back(i);
    }
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      if (cotangents[i].defined()) targets.push_back(i);
    }
    for (const std::size_t target : targets) operands.push_back(call.output(target));
    for (const std::size_t target : targets) operands.push_back(cotangents[target]);

    const auto pull_back = [function = function, sources, targets](std::span<const Tensor> given) {
      const std::size_t input_count = given.size() - 2 * targets.size();
      const auto of_sources = [&](const Tensors& values) {
        Tensors inputs(given.begin(), given.begin() + static_cast<std::ptrdiff_t>(input_count));
        for (std::size_t i = 0; i < sources.size(); ++i) inputs[sources[i]] = values[i];
        return picked((*function)(inputs), targets);
      };
      const std::span weights = given.last(targets.size());
      auto [values, found] = detail::vjp_of(of_sources, picked(given, sources), {weights.begin(), weights.end()});
      for (std::size_t i = 0; i < values.size(); ++i) check_repeats(given[input_count + i], values[i]);
      return found;
    };
    const Tensors found = run_by_example(pull_back, operands);
    for (std::size_t i = 0; i < sources.size(); ++i) gradients[sources[i]] = found[i];
  }
};

}  // namespace

std::vector<Tensor> run_by_example(ModelCall call, std::span<const Tensor> inputs) {
  return run_op(ByExample{{}, std::make_shared<ModelCall>(std::move(call))}, inputs);
}

}  // namespace tapegrad::importer
