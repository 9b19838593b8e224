#include <algorithm>
#include <optional>

#include <tapegrad/autodiff/custom_gradient.hpp>

#include "autodiff/captures.hpp"
#include "autodiff/lineage.hpp"
#include "autodiff/transposition.hpp"
#include "dispatch/variable_state.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

struct CustomRules {
  CustomCall call;
  std::size_t argument_count;
  std::vector<Variable> variables;
  IdSpan made;
  Tensors readouts;  // tracked values that the function took into C++, where a rule may have captured them
};

// Runs a rule. Its result must show how it depends on what the function read out, by way of the arguments and the
// outputs, or else a higher derivative is an error.
Tensors run_rule(const CustomRules& rules, const Tensors& given, const std::function<Tensors()>& rule) {
  if (rules.readouts.empty() || !is_recording()) return rule();
  const Recorders outer = listening_recorders();
  Tensors results;
  std::vector<Lineage::Origins> origins;
  {
    const Lineage lineage([&](const Tensor& tensor) -> Lineage::Origins {
      if (std::ranges::count(given, id_of(tensor), id_of) > 0) return Lineage::derivative;
      if (any_tracks(outer, tensor)) return Lineage::primal;
      return rules.made.contains(tensor) ? Lineage::outside : 0;
    });
    results = rule();
    for (const Tensor& result : results) origins.push_back(result.defined() ? lineage.of(result) : Lineage::primal);
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    if ((origins[i] & (Lineage::primal | Lineage::outside)) == Lineage::primal) continue;
    results[i] = with_hidden_inputs(
        results[i], rules.readouts,
        "custom_gradient: a higher derivative cannot pass through a rule that may use what its function computed from "
        "C++ numbers. Write the rule in ops on the arguments and the outputs; or if the function is linear, make it a "
        "Linear op, or read its arguments through stop_gradient.");
  }
  return results;
}

// Its inputs are those of Captures::inputs.
struct Custom : General<Custom, Keeps::nothing> {
  static constexpr std::string_view name = "custom_gradient";
  std::shared_ptr<const CustomRules> rules;

  static constexpr OpDefinition define() {
    OpDefinition op = General::define();
    op.reverse_decides = true;
    return op;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const std::size_t covered = rules->argument_count + (rules->call.covers_variables ? rules->variables.size() : 0);
    for (std::size_t input = covered; input < call.input_count(); ++input) {
      if (call.wants(input)) refuse_capture(call, input);
    }
    const Tensors given = or_zeros(cotangents, OpCallAccess::outputs(call));
    const Tensors results = run_rule(*rules, given, [&] { return rules->call.backward(given, rules->variables); });
    if (results.size() != covered) {
      fail<GradientError>(name, "the backward rule returned ", results.size(), " gradients for ", rules->argument_count,
                          " arguments and ", covered - rules->argument_count, " variables.");
    }
    std::ranges::copy(results, gradients.begin());
  }

  Tensors tangent(const OpCall& call, std::span<Tensor> tangents) const {
    Tensors results(call.output_count());
    const auto captured = tangents.subspan(rules->argument_count);
    if (!rules->call.forward || std::ranges::any_of(captured, &Tensor::defined)) {
      transpose_backward(call, tangents, results);
      return results;
    }
    const Tensors given = or_zeros(tangents.first(rules->argument_count), OpCallAccess::inputs(call));
    results = run_rule(*rules, given, [&] { return rules->call.forward(given); });
    if (results.size() != call.output_count()) {
      fail<GradientError>(name, "the forward rule returned ", results.size(), " tangents for ", call.output_count(),
                          " outputs.");
    }
    return results;
  }

  static Tensors or_zeros(std::span<const Tensor> given, std::span<const Port> ports) {
    Tensors complete;
    for (std::size_t i = 0; i < given.size(); ++i) {
      complete.push_back(given[i].defined() ? given[i] : filled_like(*ports[i].trace, 0));
    }
    return complete;
  }

  [[noreturn]] void refuse_capture(const OpCall& call, std::size_t input) const {
    if (const std::size_t place = input - rules->argument_count; place < rules->variables.size()) {
      fail<GradientError>(name, "the function read ", describe(rules->variables[place]), ", but its backward rule ",
                          "gives no gradient for it. Let the rule take a std::vector<Variable> too, or read the ",
                          "variable outside and pass it as an argument.");
    }
    fail<GradientError>(name, "the function captured ", call.input_dtype(input), call.input_shape(input),
                        ", which is being differentiated by. Pass it as an argument, or through stop_gradient.");
  }
};

// Calls the function, and gives what it read out, unless its outputs prove to be linear. Only a second recorder can ask
// for a higher derivative.
Tensors call_noting_readouts(const std::function<void()>& function, const Tensors& outputs) {
  const ReadoutListener covered_by_its_rules;
  const Recorders outer = listening_recorders();
  if (std::ranges::count_if(outer, [](const auto& other) { return !other->follows_one_function(); }) < 2) {
    function();
    return {};
  }
  const Lineage lineage([&](const Tensor& tensor) { return any_tracks(outer, tensor) ? Lineage::primal : 0; });
  function();
  const auto is_linear = [&](const Tensor& output) {
    return !output.defined() || !is_floating(output.dtype()) || lineage.of(output) == Lineage::primal;
  };
  return std::ranges::all_of(outputs, is_linear) ? Tensors() : lineage.readouts();
}

}  // namespace

// The function's own ops are recorded too. No first derivative visits them, but a second goes through whatever the
// backward rule captured.
Tensors call_custom(const std::function<CustomCall(const Tensors&)>& function, const Tensors& arguments) {
  CustomCall call;
  Tensors readouts;
  const auto run = [&](const Tensors& given) {
    readouts = call_noting_readouts([&] { call = function(given); }, call.outputs);
    return std::exchange(call.outputs, {});
  };
  const Captures captures = run_capturing(Custom::name, run, arguments, {.substituted_variables = true});
  const Custom op{{},
                  std::make_shared<CustomRules>(CustomRules{std::move(call), arguments.size(), captures.variables,
                                                            captures.made, std::move(readouts)})};
  record_call(definition_of<Custom>, &op, captures.inputs(arguments), captures.outputs);
  return captures.outputs;
}

}  // namespace tapegrad::detail
