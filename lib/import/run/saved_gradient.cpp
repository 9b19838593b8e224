#include "import/run/saved_gradient.hpp"

#include <algorithm>

#include <tapegrad/import/model.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/op_kinds.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/batched.hpp"
#include "core/fail.hpp"
#include "import/rethrow.hpp"

namespace tapegrad::importer {
namespace {

// Its inputs are the values that it passes on, and then the batched captures, so that a loop can take those apart.
struct PassWithGradient : General<PassWithGradient, Keeps::inputs> {
  static constexpr std::string_view name = "saved_gradient";

  struct Closure {
    std::shared_ptr<const GradientRule> rule;
    std::vector<Value> captures;
    std::vector<std::size_t> batched_captures;  // their places
    std::vector<Tensor> zeros;                  // the cotangents of outputs that nothing used
    Context context;
    Device device = default_device();  // the model's
  };
  std::shared_ptr<const Closure> closure;

  std::vector<Tensor> compute(std::span<const Tensor> inputs) const {
    return {inputs.begin(), inputs.begin() + std::ssize(closure->zeros)};
  }

  static constexpr detail::OpDefinition define() {
    detail::OpDefinition op = General::define();
    op.has_closure = true;
    return op;
  }

  std::vector<Tensor> batched(const BatchedCall& call) const {
    std::vector<Tensor> outputs(closure->zeros.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = call.batched_input(i);
    return outputs;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    // Transposing a rule for forward mode depends on its values alone, and not on the rules inside it, which TensorFlow
    // never saves. That of `tf.recompute_grad` has one.
    if (!closure->rule->is_saved() && detail::OpCallAccess::context(call).transposes) {
      std::ranges::move(cotangents, gradients.begin());
      return;
    }
    const DeviceScope beside_model(closure->device);
    std::vector<Value> arguments;
    std::vector<bool> wanted;
    for (std::size_t i = 0; i < cotangents.size(); ++i) {
      arguments.emplace_back(cotangents[i].defined() ? cotangents[i] : closure->zeros[i]);
      wanted.push_back(call.wants(i));
    }
    arguments.insert(arguments.end(), closure->captures.begin(), closure->captures.end());
    for (std::size_t input = cotangents.size(); const std::size_t place : closure->batched_captures) {
      arguments[cotangents.size() + place].tensor = call.input(input++);
    }
    std::ranges::move(closure->rule->apply(arguments, wanted, closure->context), gradients.begin());
  }
};

}  // namespace

GradientRule::GradientRule(const Node& node, std::shared_ptr<const Dialect> dialect)
    : place_("the custom gradient of " + describe(node)),
      input_count_(node.inputs.size()),
      gradient_(node.gradient),
      dialect_(std::move(dialect)) {}

const Plan& GradientRule::plan_for(const std::vector<std::size_t>& results) const {
  const std::scoped_lock lock(mutex_);
  if (const auto found = plans_.find(results); found != plans_.end()) return found->second;
  const Graph& rule = *gradient_->rule;
  Cut cut;
  for (const std::size_t parameter : rule.parameters) cut.feeds.push_back({parameter});
  for (const std::size_t result : results) cut.fetches.push_back(rule.results[result]);
  return plans_.try_emplace(results, gradient_->rule, cut, dialect_, &Node::name).first->second;
}

std::vector<Tensor> GradientRule::apply(const std::vector<Value>& arguments, const std::vector<bool>& wanted,
                                        const Context& context) const try {
  const std::vector<std::size_t>& targets = gradient_->targets;
  if (!is_saved()) {
    throw GradientError(
        "it was not saved with the model, so there is no derivative through it. Define it with tf.custom_gradient, and "
        "save the model with tf.saved_model.SaveOptions(experimental_custom_gradients=True). One inside another's rule "
        "is never saved, so leave out tf.recompute_grad for second derivatives.");
  }
  if (arguments.size() != gradient_->rule->parameters.size() || targets.size() != gradient_->rule->results.size()) {
    throw GradientError("it uses a value that the file does not give it.");
  }
  std::vector<std::size_t> results;
  for (std::size_t result = 0; result < targets.size(); ++result) {
    if (targets[result] < wanted.size() && wanted[targets[result]]) results.push_back(result);
  }
  Results values = execute(plan_for(results).program(), std::span(arguments), context);
  std::vector<Tensor> gradients(wanted.size());
  for (std::size_t i = 0; i < results.size(); ++i) gradients[targets[results[i]]] = std::move(values[i].tensor);
  return gradients;
} catch (...) {
  rethrow_at(place_);
}

Results pass_with_gradient(const std::shared_ptr<const GradientRule>& rule, Results values, const Context& context) {
  if (!is_recording()) return values;
  PassWithGradient::Closure closure{rule, {}, {}, {}, context};
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < rule->input_count(); ++i) {
    const Tensor& x = values[i].tensor;
    if (!x.defined() || values[i].is_complex()) {
      throw UnsupportedError("a saved gradient of complex values or of objects cannot be recorded.");
    }
    inputs.push_back(x);
    closure.zeros.push_back(broadcast_to(zeros({}, x.dtype()), x.shape()));
  }
  for (std::size_t i = rule->input_count(); i < values.size(); ++i) {
    if (detail::any_batched(values[i].tensor)) {
      closure.batched_captures.push_back(closure.captures.size());
      inputs.push_back(values[i].tensor);
    }
    closure.captures.push_back(values[i]);
  }

  const PassWithGradient op{{}, std::make_shared<PassWithGradient::Closure>(std::move(closure))};
  std::vector<Tensor> outputs = run_op(op, std::span<const Tensor>(inputs));
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_floating(outputs[i].dtype())) values[i].tensor = std::move(outputs[i]);  // under vmap, a shape stays shared
  }
  return values;
}

}  // namespace tapegrad::importer
