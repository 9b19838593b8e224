#include "cli/evaluation.hpp"

#include <algorithm>
#include <utility>

#include <tapegrad/autodiff/gradient_tape.hpp>
#include <tapegrad/dispatch/recording.hpp>
#include <tapegrad/import/detail/batch_axis.hpp>

#include "cli/jacobian.hpp"

namespace tapegrad::cli {
namespace {

class Evaluation {
 public:
  Evaluation(const Job& job, const Batch& batch, Console& console)
      : job_(job), batch_(batch), console_(console), gradients_(batch.inputs.size()), values_(job.results.size()) {}

  std::vector<Tensor> results() && {
    if (!job_.target) {
      outputs_ = job_.model.call(batch_.inputs);
    } else if (needs(Quantity::hessian)) {
      differentiate_twice();
    } else {
      differentiate();
    }
    compute(Quantity::output, [&](std::size_t output) { return outputs_[output]; });
    compute(Quantity::gradient, [&](std::size_t input) { return gradients_[input]; });
    return std::move(values_);
  }

 private:
  bool needs(Quantity quantity) const { return std::ranges::count(job_.results, quantity, &Result::quantity) > 0; }

  template <class Function>
  void compute(Quantity quantity, Function at_place) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (job_.results[i].quantity == quantity) values_[i] = at_place(job_.results[i].place);
    }
  }

  void differentiate_twice() {
    GradientTape outer({.persistent = true, .watch_accessed_variables = false});
    for (const Result& result : job_.results) {
      if (result.quantity == Quantity::hessian) outer.watch(batch_.inputs[result.place]);
    }
    differentiate();
    compute(Quantity::hessian, [&](std::size_t input) { return jacobian(outer, gradients_[input], input); });
  }

  void differentiate() {
    GradientTape tape({.persistent = needs(Quantity::jacobian), .watch_accessed_variables = false});
    for (const Result& result : job_.results) {
      if (result.quantity != Quantity::output) tape.watch(batch_.inputs[result.place]);
    }
    outputs_ = job_.model.call(batch_.inputs);
    const Tensor& y = outputs_[*job_.target];
    find_gradients(tape, y);

    const NoRecording first_order_is_enough;
    compute(Quantity::jacobian, [&](std::size_t input) { return jacobian(tape, y, input); });
  }

  void find_gradients(GradientTape& tape, const Tensor& y) {
    std::vector<std::size_t> places;
    std::vector<Tensor> sources;
    for (const auto& [quantity, place, path] : job_.results) {
      const bool is_needed = quantity == Quantity::gradient || quantity == Quantity::hessian;
      if (!is_needed || std::ranges::count(places, place) > 0) continue;
      places.push_back(place);
      sources.push_back(batch_.inputs[place]);
    }
    const Tensor weights = batch_.weights(y);
    if (sources.empty()) return;
    const auto found = tape.gradient(y, sources, {.output_gradients = weights, .unconnected = Unconnected::zero});
    for (std::size_t i = 0; i < places.size(); ++i) gradients_[places[i]] = found[i];
  }

  /// The Jacobian of `y`, which is the target or its gradient, by an input.
  Tensor jacobian(GradientTape& tape, const Tensor& y, std::size_t input) {
    const Tensor& x = batch_.inputs[input];
    const std::size_t target = *job_.target;
    const bool by_rows =
        batch_.has_independent_rows ||
        detail::share_batch_axis(job_.model.outputs()[target], outputs_[target], job_.model.inputs()[input], x);
    return by_rows ? jacobian_by_rows(tape, y, x, console_) : tape.jacobian(y, x, {.unconnected = Unconnected::zero});
  }

  const Job& job_;
  const Batch& batch_;
  Console& console_;
  std::vector<Tensor> outputs_;
  std::vector<Tensor> gradients_;
  std::vector<Tensor> values_;
};

}  // namespace

std::vector<Tensor> evaluate(const Job& job, const Batch& batch, Console& console) {
  return Evaluation(job, batch, console).results();
}

}  // namespace tapegrad::cli
