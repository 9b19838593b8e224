#include "import/run/by_example.hpp"

#include <memory>

#include <tapegrad/autodiff/transforms.hpp>
#include <tapegrad/core/error.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/op_kinds.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "dispatch/thread_settings.hpp"

namespace tapegrad::importer {
namespace {

using Tensors = std::vector<Tensor>;
using Places = std::vector<std::size_t>;

Tensors picked(std::span<const Tensor> tensors, const Places& places) {
  Tensors some;
  for (const std::size_t place : places) some.push_back(tensors[place]);
  return some;
}

Places places_where(std::size_t count, const auto& holds) {
  Places places;
  for (std::size_t place = 0; place < count; ++place) {
    if (holds(place)) places.push_back(place);
  }
  return places;
}

Places wanted_inputs(const OpCall& call) {
  return places_where(call.input_count(), [&](std::size_t i) { return call.wants(i); });
}

void check_repeats(const Tensor& first, const Tensor& again) {
  if (first.shape() == again.shape() && all(first == again || isnan(first)).item<bool>()) return;
  throw GradientError(
      "vmap: this model runs once for each example, and again for a derivative, but gave other results the second "
      "time. If it draws random numbers, loop over the examples yourself.");
}

Tensors run_as_one_op(ModelCall call, std::span<const Tensor> inputs, bool is_model);

// Its derivatives are other such ops, so that those of every order see one example at a time.
struct ByExample : General<ByExample, Keeps::all> {
  static constexpr std::string_view name = "model";

  std::shared_ptr<const ModelCall> function;
  bool is_model;  // and not a derivative of one, whose rounding depends on whether it is recorded

  static constexpr detail::OpDefinition define() {
    detail::OpDefinition op = General::define();
    op.reverse_decides = true;  // the model may have custom gradients
    return op;
  }

  Tensors compute(std::span<const Tensor> inputs) const { return (*function)(inputs); }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const Places sources = wanted_inputs(call);
    const Places targets = places_where(cotangents.size(), [&](std::size_t i) { return cotangents[i].defined(); });
    const Tensors found = derivatives(detail::vjp_of, call, sources, targets, picked(cotangents, targets));
    for (std::size_t i = 0; i < sources.size(); ++i) gradients[sources[i]] = found[i];
  }

  Tensors tangent(const OpCall& call, std::span<Tensor> tangents) const {
    const Places sources = wanted_inputs(call);
    const Places targets =
        places_where(call.output_count(), [&](std::size_t i) { return is_floating(call.output_dtype(i)); });
    const Tensors found = derivatives(detail::jvp_of, call, sources, targets, picked(tangents, sources));
    Tensors results(call.output_count());
    for (std::size_t i = 0; i < targets.size(); ++i) results[targets[i]] = found[i];
    return results;
  }

  // `product` of the function from the inputs at `sources` to the outputs at `targets`, with `seeds`.
  Tensors derivatives(decltype(&detail::vjp_of) product, const OpCall& call, const Places& sources,
                      const Places& targets, const Tensors& seeds) const {
    Tensors operands;  // the inputs, the targets, and the seeds
    for (std::size_t i = 0; i < call.input_count(); ++i) operands.push_back(call.input(i));
    for (const std::size_t target : targets) operands.push_back(stop_gradient(call.output(target)));
    operands.insert(operands.end(), seeds.begin(), seeds.end());

    const auto of_one = [=, op = *this, input_count = call.input_count()](std::span<const Tensor> given) {
      const std::span inputs = given.first(input_count), own_seeds = given.subspan(input_count + targets.size());
      const auto of_sources = [&](const Tensors& values) {
        Tensors all(inputs.begin(), inputs.end());
        for (std::size_t i = 0; i < sources.size(); ++i) all[sources[i]] = values[i];
        return picked(op.compute(all), targets);
      };
      auto [values, found] = product(of_sources, picked(inputs, sources), {own_seeds.begin(), own_seeds.end()});
      for (std::size_t i = 0; op.is_model && i < values.size(); ++i) check_repeats(given[input_count + i], values[i]);
      return found;
    };
    return run_as_one_op(of_one, operands, /*is_model=*/false);
  }
};

// Each run has the gradient overrides of this call, and draws for the examples that it is run for.
Tensors run_as_one_op(ModelCall call, std::span<const Tensor> inputs, bool is_model) {
  using detail::ThreadSettings;
  auto as_now = [call = std::move(call), settings = ThreadSettings::current()](std::span<const Tensor> given) {
    detail::DrawsFor examples = detail::current_draws();
    const ThreadSettings::Restored restored(settings, ThreadSettings::OwnOverrides::hidden);
    const detail::DrawScope draws(std::move(examples));
    return call(given);
  };
  return run_op(ByExample{{}, std::make_shared<ModelCall>(std::move(as_now)), is_model}, inputs);
}

}  // namespace

std::vector<Tensor> run_by_example(ModelCall call, std::span<const Tensor> inputs) {
  return run_as_one_op(std::move(call), inputs, /*is_model=*/true);
}

}  // namespace tapegrad::importer
