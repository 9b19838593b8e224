#include <algorithm>

#include <tapegrad/autodiff/custom_gradient.hpp>
#include <tapegrad/autodiff/forward_accumulator.hpp>

#include "autodiff/captures.hpp"
#include "autodiff/journal.hpp"
#include "autodiff/tape.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {
namespace {

struct Recipe {
  std::function<Tensors(const Tensors&)> function;
  std::size_t argument_count;
  Journal journal = {};
};

// Its inputs are those of Captures::inputs. Watching a variable's key is watching the variable.
struct Recompute : General<Recompute, Keeps::inputs> {
  static constexpr std::string_view name = "recompute_grad";
  std::shared_ptr<const Recipe> recipe;

  // The inputs, with fresh identities for the arguments, since one tensor may be several of them.
  Tensors inputs_of(const OpCall& call) const {
    Tensors inputs;
    for (std::size_t i = 0; i < call.input_count(); ++i) {
      inputs.push_back(i < recipe->argument_count ? identity(call.input(i)) : call.input(i));
    }
    return inputs;
  }

  // A C++ variable that was captured by reference may name something else by now.
  void check_captures(const OpCall& call, const Tensors& used) const {
    for (std::size_t i = recipe->argument_count; i < call.input_count(); ++i) {
      if (!call.wants(i) || std::ranges::count(used, id_of(call.input(i)), id_of) > 0) continue;
      fail<GradientError>(name, "when it was run again, the function did not use the ", call.input(i),
                          " that it had captured. Capture by value, or pass it as an argument.");
    }
  }

  Tensors run_again(const OpCall& call, Tensors inputs) const {
    inputs.resize(recipe->argument_count);
    Captures again;
    recipe->journal.replay(name, [&] { again = run_capturing(name, recipe->function, inputs); });
    check_captures(call, again.inputs({}));
    Tensors outputs = std::move(again.outputs);
    bool same = outputs.size() == call.output_count();
    for (std::size_t i = 0; same && i < outputs.size(); ++i) {
      same = outputs[i].shape() == call.output_shape(i) && outputs[i].dtype() == call.output_dtype(i);
    }
    if (!same) fail<GradientError>(name, "when it was run again, the function returned other shapes or dtypes.");
    return outputs;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    const Tensors inputs = inputs_of(call);
    std::vector<Source> sources;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (call.wants(i)) sources.emplace_back(inputs[i]);
    }
    GradientTape tape({.watch_accessed_variables = false});
    tape.watch(sources);
    const Tensors found = pull_back(name, tape, run_again(call, inputs), cotangents, sources);
    for (std::size_t i = 0, next = 0; i < inputs.size(); ++i) {
      if (call.wants(i)) gradients[i] = found[next++];
    }
  }

  Tensors tangent(const OpCall& call, std::span<Tensor> tangents) const {
    const Tensors inputs = inputs_of(call);
    Tensors primals, directions;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!call.wants(i)) continue;
      primals.push_back(inputs[i]);
      directions.push_back(tangents[i]);
    }
    const ForwardAccumulator forward(primals, directions);
    Tensors results = run_again(call, inputs);
    for (Tensor& result : results) {
      result = is_floating(result.dtype()) ? forward.jvp(result, {.unconnected = Unconnected::none}) : Tensor();
    }
    return results;
  }
};

}  // namespace

Tensors call_recomputed(std::function<Tensors(const Tensors&)> function, const Tensors& arguments) {
  const auto recipe = std::make_shared<Recipe>(Recipe{std::move(function), arguments.size()});
  Captures captures;
  recipe->journal.record(
      [&] { captures = run_capturing(Recompute::name, recipe->function, arguments, {.recorded = false}); });
  const Tensors inputs = captures.inputs(arguments);
  return invoke(Recompute{{}, recipe}, std::span(inputs), [&] { return std::move(captures.outputs); });
}

}  // namespace tapegrad::detail
