#include "fuzz/trial.hpp"

#include <cstring>

#include <tapegrad/autodiff/forward_accumulator.hpp>
#include <tapegrad/autodiff/gradient_tape.hpp>
#include <tapegrad/import/model.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "fuzz/allowance.hpp"

namespace tapegrad::fuzz {
namespace {

using Tensors = std::vector<Tensor>;

// An input's elements repeat to fill its shape, so that either can change alone.
enum InputField : std::uint8_t { length_field = 1, integer_element = 2, real_elements = 3 };
enum Use : std::uint8_t { in_float64 = 1, forward_mode = 2, by_rows = 4, constant_weights = 8 };

template <class Number>
Tensor repeated(const std::vector<Number>& values, const std::vector<std::int64_t>& lengths, DType dtype) {
  double size = 1;
  for (const std::int64_t length : lengths) size *= static_cast<double>(length);
  if (!(size >= 0 && size <= 20'000)) throw Error("An input would be too large.");
  std::vector<Number> elements(static_cast<std::size_t>(size));
  for (std::size_t at = 0; at < elements.size(); ++at) elements[at] = values[at % values.size()];
  return reshape(cast(tensor(elements), dtype), lengths);
}

Tensor input_for(const TensorSpec& spec, Field* given) {
  const DType dtype = spec.dtype.value_or(float32);
  std::vector<std::int64_t> lengths;
  std::vector<std::int64_t> integers;
  std::vector<float> reals;
  if (given != nullptr) {
    for (const Field* length : given->all({length_field})) lengths.push_back(length->integer);
    for (const Field* element : given->all({integer_element})) integers.push_back(element->integer);
    const std::string packed = given->at({real_elements}).contents();
    reals.resize(packed.size() / sizeof(float));
    if (!reals.empty()) std::memcpy(reals.data(), packed.data(), reals.size() * sizeof(float));
  } else if (spec.shape) {
    for (const std::int64_t length : *spec.shape) lengths.push_back(length < 0 ? 2 : length);
  }
  if (!integers.empty()) return repeated(integers, lengths, dtype);
  return repeated(reals.empty() ? std::vector{1.5F, 0.25F, 1.0F} : reals, lengths, dtype);
}

Tensors floating(Tensors tensors) {
  std::erase_if(tensors, [](const Tensor& x) { return !is_floating(x.dtype()); });
  return tensors;
}

// A view that reaches past its buffer shows only when it is read.
Tensors read(Tensors tensors) {
  for (const Tensor& x : tensors) {
    if (x.defined() && x.size() <= 20'000) x.to_vector<double>();
  }
  return tensors;
}

void call_and_differentiate(const Model& model, const Tensors& inputs, std::int64_t uses) {
  const Tensors sources = floating(inputs);
  GradientTape tape({.persistent = true});
  tape.watch(sources);
  const Tensors outputs = floating(read(model.call(inputs)));
  try {
    for (const Tensor& y : outputs) {
      read(tape.gradient(sum(y), sources, {.unconnected = Unconnected::zero}));
      if (const auto weights = model.trainable_variables(); !weights.empty()) {
        read(tape.gradient(sum(y), weights, {.unconnected = Unconnected::zero}));
      }
    }
  } catch (const GradientError&) {  // NOLINT(bugprone-empty-catch): not every valid model has a derivative.
  }
  if ((uses & by_rows) != 0) model.has_independent_rows(inputs);
  if ((uses & constant_weights) != 0) read(detail::with_constant_weights(model.clone()).call(inputs));
  if ((uses & forward_mode) == 0) return;
  const ForwardAccumulator accumulator(sources, sources);
  for (const Tensor& y : floating(model.call(inputs))) read({accumulator.jvp(y, {.unconnected = Unconnected::zero})});
}

}  // namespace

Field trial_of(Field model, const std::vector<Tensor>& inputs) {
  model.number = trial_field::model;
  Field trial = message_field(0, {std::move(model), integer_field(trial_field::uses, 0)});
  for (const Tensor& x : inputs) {
    std::vector<Field> parts;
    for (const std::int64_t length : x.shape()) parts.push_back(integer_field(length_field, length));
    if (is_floating(x.dtype())) {
      const std::vector<float> reals = x.to_vector<float>();
      parts.push_back(
          parsed(real_elements, {reinterpret_cast<const char*>(reals.data()), reals.size() * sizeof(float)}));
    } else {
      for (const std::int64_t value : x.to_vector<std::int64_t>())
        parts.push_back(integer_field(integer_element, value));
    }
    trial.fields.push_back(message_field(trial_field::input, std::move(parts)));
  }
  return trial;
}

void run_trial(const std::filesystem::path& path, Field& trial) {
  const std::int64_t uses = trial.at({trial_field::uses}).integer;
  const std::vector<Field*> given = trial.all({trial_field::input});
  const Allowance allowance;
  const Model loaded = load_model(path, {.use_float64 = (uses & in_float64) != 0});
  to_string(loaded);
  for (const std::string& key : loaded.signatures()) {
    const Model model = loaded.signature(key);
    Tensors inputs;
    for (const TensorSpec& spec : model.inputs()) {
      inputs.push_back(input_for(spec, inputs.size() < given.size() ? given[inputs.size()] : nullptr));
    }
    call_and_differentiate(model, inputs, uses);
  }
}

}  // namespace tapegrad::fuzz
