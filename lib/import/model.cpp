#include <algorithm>

#include <tapegrad/dispatch/operand.hpp>
#include <tapegrad/dispatch/substitute.hpp>
#include <tapegrad/ops/conversion.hpp>

#include "core/batched.hpp"
#include "core/fail.hpp"
#include "dispatch/variable_state.hpp"
#include "import/model_state.hpp"
#include "import/rethrow.hpp"
#include "import/run/by_example.hpp"
#include "import/run/row_proof.hpp"
#include "import/wording.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using importer::Results;

// A call that fails halfway leaves the variables as it found them.
Results execute_in_turn(const importer::Program& program, std::span<const Tensor> inputs, importer::Weights& weights) {
  const std::scoped_lock turn(weights.turn);
  const std::vector<Variable>& variables = *weights.context.variables;
  std::vector<Tensor> before;
  before.reserve(variables.size());
  for (const Variable& variable : variables) before.push_back(detail::held_value(variable));
  try {
    return execute(program, inputs, weights.context);
  } catch (...) {
    for (std::size_t i = 0; i < variables.size(); ++i) variables[i].assign(before[i]);
    throw;
  }
}

// An output may be an input, a constant or another output, and still has an identity of its own.
Tensor output_at(std::size_t place, Results& results, const importer::Entry& entry, const importer::Weights& weights) {
  importer::Value& value = results[place];
  if (const auto* handle = value.object ? dynamic_cast<const importer::Handle*>(value.object.get()) : nullptr) {
    return weights.context.variables->at(handle->index).value();
  }
  if (!value.tensor.defined() || value.is_complex()) {
    fail<UnsupportedError>(entry.contents().path, "\"", entry.outputs()[place].name, "\" is not a real tensor.");
  }
  return detail::is_only_handle(value.tensor) ? std::move(value.tensor) : identity(value.tensor);
}

Results run_plan(const importer::Entry& entry, std::span<const Tensor> inputs, importer::Weights& weights) {
  const importer::Plan& plan = entry.plan();
  const DeviceScope beside_model(entry.contents().device);
  try {
    return plan.writes() ? execute_in_turn(plan.program(), inputs, weights)
                         : execute(plan.program(), inputs, weights.context);
  } catch (...) {
    importer::rethrow_at(entry.contents().path);
  }
}

std::vector<Tensor> all_outputs(Results results, const importer::Entry& entry, const importer::Weights& weights) {
  std::vector<Tensor> outputs;
  outputs.reserve(results.size());
  for (std::size_t place = 0; place < results.size(); ++place) {
    outputs.push_back(output_at(place, results, entry, weights));
  }
  return outputs;
}

// The weights become further inputs. They are substituted for copies, since other threads may be reading the model's.
Results evaluate_by_example(const detail::ModelState& model, std::span<const Tensor> inputs) {
  std::vector<Tensor> operands(inputs.begin(), inputs.end());
  std::vector<Variable> copies;
  for (const Variable& variable : *model.weights->context.variables) {
    operands.push_back(variable.value());
    copies.emplace_back(detail::held_value(variable));
  }
  const auto of_one = [entry = model.entry, weights = std::make_shared<importer::Weights>(std::move(copies)),
                       count = inputs.size()](std::span<const Tensor> given) {
    const std::span values = given.subspan(count);
    const Substitute substitute(*weights->context.variables, {values.begin(), values.end()});
    return all_outputs(run_plan(*entry, given.first(count), *weights), *entry, *weights);
  };
  return importer::run_by_example(of_one, operands);
}

Results evaluate(const detail::ModelState& model, std::span<const Tensor> inputs) {
  const importer::Plan& plan = model.entry->plan();
  model.entry->check_order();
  model.entry->check_inputs(inputs);
  try {
    return run_plan(*model.entry, inputs, *model.weights);
  } catch (const detail::BatchedReadout&) {
    if (plan.writes()) throw;
  }
  return evaluate_by_example(model, inputs);
}

const std::vector<std::string>* unless_empty(const std::vector<std::string>& names) {
  return names.empty() ? nullptr : &names;
}

}  // namespace

Model::Model(detail::ModelState state) : state_(std::make_shared<detail::ModelState>(std::move(state))) {}

Tensor Model::only_output(std::span<const Tensor> inputs) const {
  if (outputs().size() != 1) {
    std::vector<std::string> names;
    for (const TensorSpec& output : outputs()) names.push_back(output.name);
    fail<ValueError>(state_->entry->contents().path, "it has ", names.size(),
                     " outputs: ", importer::quoted_list(names), ". Use call or run, or select one.");
  }
  Results results = evaluate(*state_, inputs);
  return output_at(0, results, *state_->entry, *state_->weights);
}

std::vector<Tensor> Model::call(const std::vector<Tensor>& inputs) const {
  return all_outputs(evaluate(*state_, inputs), *state_->entry, *state_->weights);
}

void Model::call(std::span<const Tensor> inputs, std::span<Tensor> outputs) const {
  const importer::Entry& entry = *state_->entry;
  if (outputs.size() != entry.outputs().size()) {
    fail<ValueError>(entry.contents().path, "it has ", importer::counted(entry.outputs().size(), "output"),
                     ", but the list for them has a length of ", outputs.size(), ".");
  }
  Results results = evaluate(*state_, inputs);
  for (std::size_t place = 0; place < outputs.size(); ++place) {
    outputs[place] = output_at(place, results, entry, *state_->weights);
  }
}

std::map<std::string, Tensor> Model::run(const std::map<std::string, Tensor>& inputs,
                                         const std::vector<std::string>& outputs) const {
  std::vector<std::string> names;
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : inputs) {
    names.push_back(name);
    tensors.push_back(tensor);
  }
  const std::shared_ptr<importer::Entry> entry = state_->entry->select(&names, unless_empty(outputs));
  const std::vector<Tensor> results =
      all_outputs(evaluate({entry, state_->weights}, tensors), *entry, *state_->weights);
  std::map<std::string, Tensor> named;
  for (std::size_t i = 0; i < results.size(); ++i) {
    named[outputs.empty() ? entry->outputs()[i].name : outputs[i]] = results[i];
  }
  return named;
}

const std::vector<TensorSpec>& Model::inputs() const { return state_->entry->inputs(); }
const std::vector<TensorSpec>& Model::outputs() const { return state_->entry->outputs(); }

std::vector<std::string> Model::signatures() const {
  std::vector<std::string> keys;
  for (const auto& [key, signature] : state_->entry->contents().signatures) keys.push_back(key);
  return keys;
}

Model Model::signature(std::string_view key) const { return Model({state_->entry->signature(key), state_->weights}); }

Model Model::select(const ModelSelection& selection) const {
  return Model(
      {state_->entry->select(unless_empty(selection.inputs), unless_empty(selection.outputs)), state_->weights});
}

std::vector<Variable> Model::variables() const {
  const std::span listed =
      std::span(*state_->weights->context.variables).first(state_->entry->contents().listed_variables);
  return {listed.begin(), listed.end()};
}

std::vector<Variable> Model::trainable_variables() const {
  std::vector<Variable> list = variables();
  std::erase_if(list, [](const Variable& variable) { return !variable.trainable(); });
  return list;
}

Variable Model::variable(std::string_view name) const {
  std::vector<std::string> names;
  for (const Variable& variable : variables()) {
    if (variable.name() == name) return variable;
    names.push_back(variable.name());
  }
  fail<ValueError>(state_->entry->contents().path, "there is no variable \"", name, "\". It has ",
                   importer::quoted_list(names), ".");
}

bool Model::is_stateful() const { return state_->entry->plan().writes(); }

bool Model::has_independent_rows(const std::vector<Tensor>& sample) const {
  const importer::Plan& plan = state_->entry->plan();
  if (plan.writes() || plan.draws() || sample.empty()) return false;
  for (const TensorSpec& input : inputs()) {
    if (input.shape && (input.shape->empty() || input.shape->front() >= 0)) return false;
  }
  state_->entry->check_inputs(sample);
  const DeviceScope beside_model(state_->entry->contents().device);
  const auto has_the_rows = [&](const Tensor& x) { return x.rank() > 0 && x.shape()[0] == sample[0].shape()[0]; };
  return std::ranges::all_of(sample, has_the_rows) && sample[0].shape()[0] > 0 &&
         importer::proves_independent_rows(plan.program(), sample, state_->weights->context);
}

Model Model::clone() const {
  const std::scoped_lock turn(state_->weights->turn);
  std::vector<Variable> copies;
  for (const Variable& variable : *state_->weights->context.variables) copies.push_back(variable.clone());
  return Model({state_->entry, std::make_shared<importer::Weights>(std::move(copies))});
}

Model detail::with_constant_weights(const Model& model) {
  if (model.is_stateful()) return model;
  const auto& [entry, weights] = *model.state_;
  return Model({entry->with_constants(weights->context.variables), weights});
}

const std::vector<TensorSpec>& detail::rival_order(const Model& model) { return model.state_->entry->rival_order(); }

}  // namespace tapegrad
