#include <algorithm>

#include <tapegrad/dispatch/operand.hpp>
#include <tapegrad/ops/conversion.hpp>

#include "core/block.hpp"
#include "core/fail.hpp"
#include "dispatch/variable_state.hpp"
#include "import/entry.hpp"
#include "import/rethrow.hpp"
#include "import/row_probe.hpp"
#include "import/weights.hpp"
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
  for (const Variable& variable : variables) {
    detail::VariableState& state = detail::state_of(variable);
    const std::scoped_lock lock(state.mutex);
    before.push_back(state.value);
  }
  try {
    return execute(program, inputs, weights.context);
  } catch (...) {
    for (std::size_t i = 0; i < variables.size(); ++i) variables[i].assign(before[i]);
    throw;
  }
}

Results evaluate(const importer::Entry& entry, std::span<const Tensor> inputs, importer::Weights& weights) {
  const importer::Plan& plan = entry.plan();
  entry.check_inputs(inputs);
  try {
    return plan.writes() ? execute_in_turn(plan.program(), inputs, weights)
                         : execute(plan.program(), inputs, weights.context);
  } catch (...) {
    importer::rethrow_at(entry.contents().path);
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

std::vector<Tensor> all_outputs(const importer::Entry& entry, std::span<const Tensor> inputs,
                                importer::Weights& weights) {
  Results results = evaluate(entry, inputs, weights);
  std::vector<Tensor> outputs;
  for (std::size_t place = 0; place < results.size(); ++place) {
    outputs.push_back(output_at(place, results, entry, weights));
  }
  return outputs;
}

const std::vector<std::string>* unless_empty(const std::vector<std::string>& names) {
  return names.empty() ? nullptr : &names;
}

}  // namespace

Model::Model(std::shared_ptr<importer::Entry> entry, std::shared_ptr<importer::Weights> weights)
    : entry_(std::move(entry)), weights_(std::move(weights)) {}

Tensor Model::only_output(std::span<const Tensor> inputs) const {
  if (outputs().size() != 1) {
    std::vector<std::string> names;
    for (const TensorSpec& output : outputs()) names.push_back(output.name);
    fail<ValueError>(entry_->contents().path, "it has ", names.size(), " outputs: ", importer::quoted_list(names),
                     ". Use call or run, or select one.");
  }
  Results results = evaluate(*entry_, inputs, *weights_);
  return output_at(0, results, *entry_, *weights_);
}

std::vector<Tensor> Model::call(const std::vector<Tensor>& inputs) const {
  return all_outputs(*entry_, inputs, *weights_);
}

std::map<std::string, Tensor> Model::run(const std::map<std::string, Tensor>& inputs,
                                         const std::vector<std::string>& outputs) const {
  std::vector<std::string> names;
  std::vector<Tensor> tensors;
  for (const auto& [name, tensor] : inputs) {
    names.push_back(name);
    tensors.push_back(tensor);
  }
  const std::shared_ptr<importer::Entry> entry = entry_->select(&names, unless_empty(outputs));
  const std::vector<Tensor> results = all_outputs(*entry, tensors, *weights_);
  std::map<std::string, Tensor> named;
  for (std::size_t i = 0; i < results.size(); ++i) {
    named[outputs.empty() ? entry->outputs()[i].name : outputs[i]] = results[i];
  }
  return named;
}

const std::vector<TensorSpec>& Model::inputs() const { return entry_->inputs(); }
const std::vector<TensorSpec>& Model::outputs() const { return entry_->outputs(); }

std::vector<std::string> Model::signatures() const {
  std::vector<std::string> keys;
  for (const auto& [key, signature] : entry_->contents().signatures) keys.push_back(key);
  return keys;
}

Model Model::signature(std::string_view key) const { return {entry_->signature(key), weights_}; }

Model Model::select(const Selection& selection) const {
  return {entry_->select(unless_empty(selection.inputs), unless_empty(selection.outputs)), weights_};
}

std::vector<Variable> Model::variables() const {
  const std::span listed = std::span(*weights_->context.variables).first(entry_->contents().listed_variables);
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
  fail<ValueError>(entry_->contents().path, "there is no variable \"", name, "\". It has ",
                   importer::quoted_list(names), ".");
}

bool Model::is_stateful() const { return entry_->plan().writes(); }

bool Model::has_independent_rows(const std::vector<Tensor>& sample) const {
  const importer::Plan& plan = entry_->plan();
  if (plan.writes() || plan.draws() || sample.empty()) return false;
  for (const TensorSpec& input : inputs()) {
    if (input.shape && (input.shape->empty() || input.shape->front() >= 0)) return false;
  }
  entry_->check_inputs(sample);
  const auto has_the_rows = [&](const Tensor& x) { return x.rank() > 0 && x.shape()[0] == sample[0].shape()[0]; };
  return std::ranges::all_of(sample, has_the_rows) && sample[0].shape()[0] > 0 &&
         importer::has_independent_rows(plan.program(), sample, weights_->context);
}

Model Model::clone() const {
  const std::scoped_lock turn(weights_->turn);
  std::vector<Variable> copies;
  for (const Variable& variable : *weights_->context.variables) copies.push_back(variable.clone());
  return {entry_, std::make_shared<importer::Weights>(std::move(copies))};
}

}  // namespace tapegrad
