#include <algorithm>

#include <tapegrad/autodiff/custom_gradient.hpp>

#include "autodiff/transforms/custom_function.hpp"
#include "autodiff/transposition.hpp"
#include "dispatch/strays.hpp"
#include "dispatch/variable_state.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

struct CustomRules {
  CustomCall call;
  std::size_t argument_count;
  std::vector<Variable> variables;
  Hiding hiding;
};

// Its inputs are those of Captures::inputs.
struct Custom : General<Custom, Keeps::nothing> {
  static constexpr std::string_view name = "custom_gradient";
  std::shared_ptr<const CustomRules> rules;

  static constexpr OpDefinition define() {
    OpDefinition op = General::define();
    op.reverse_decides = op.has_closure = true;
    return op;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const std::size_t covered = rules->argument_count + (rules->call.covers_variables ? rules->variables.size() : 0);
    for (std::size_t input = covered; input < call.input_count(); ++input) {
      if (call.wants(input)) refuse_capture(call, input);
    }
    const Tensors given = or_zeros(cotangents, OpCallAccess::outputs(call));
    const Tensors results =
        run_custom_rule(rules->hiding, given, [&] { return rules->call.backward(given, rules->variables); });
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
    results = run_custom_rule(rules->hiding, given, [&] { return rules->call.forward(given); });
    if (results.size() != call.output_count()) {
      fail<GradientError>(name, "the forward rule returned ", results.size(), " tangents for ", call.output_count(),
                          " outputs.");
    }
    return results;
  }

  static Tensors or_zeros(std::span<const Tensor> given, std::span<const Port> ports) {
    Tensors complete;
    for (std::size_t i = 0; i < given.size(); ++i) {
      complete.push_back(given[i].defined() ? given[i] : filled_like(*ports[i].info, 0));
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

}  // namespace

// The function's own ops are recorded too. No first derivative visits them, but a second goes through whatever the
// backward rule captured.
Tensors call_custom(const std::function<CustomCall(const Tensors&)>& function, const Tensors& arguments) {
  CustomCall call;
  const auto keep_rules = [&](const Tensors& given) {
    call = function(given);
    return std::exchange(call.outputs, {});
  };
  FollowedFunction followed;
  const auto run = [&](const Tensors& given) { return followed.run(keep_rules, given); };
  const std::uint64_t start = is_recording() ? tick() : UINT64_MAX;
  const Captures captures = run_capturing(Custom::name, run, arguments, {.substituted_variables = true});
  for (const Tensor& output : captures.outputs) forgive_stray(output, start);
  const Custom op{{},
                  std::make_shared<CustomRules>(
                      CustomRules{std::move(call), arguments.size(), captures.variables, followed.hiding()})};
  followed.record(definition_of<Custom>, &op, captures.inputs(arguments), captures.outputs);
  return captures.outputs;
}

}  // namespace tapegrad::detail
