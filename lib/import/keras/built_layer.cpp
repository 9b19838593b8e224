#include "import/keras/built_layer.hpp"

#include <algorithm>

#include <tapegrad/ops/conversion.hpp>

#include "core/fail.hpp"
#include "import/keras/limits.hpp"
#include "import/rethrow.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;

bool is_floating_tensor(const Argument& argument) {
  return argument.is_tensor() && is_floating(argument.masked.value.dtype());
}

std::optional<DType> first_floating_dtype(std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) {
    if (is_floating_tensor(argument)) return argument.masked.value.dtype();
    if (const std::optional<DType> inner = first_floating_dtype(argument.items)) return inner;
  }
  return std::nullopt;
}

void cast_floating(std::span<Argument> arguments, DType dtype) {
  for (Argument& argument : arguments) {
    Tensor& value = argument.masked.value;
    if (is_floating_tensor(argument) && value.dtype() != dtype) value = cast(value, dtype);
    cast_floating(argument.items, dtype);
  }
}

}  // namespace

void Traits::add(const Traits& inner) {
  if (obstacle.empty()) obstacle = inner.obstacle;
  if (obstacle_in_training.empty()) obstacle_in_training = inner.obstacle_in_training;
  creates_masks = creates_masks || inner.creates_masks;
  draws = draws || inner.draws;
  draws_in_training = draws_in_training || inner.draws_in_training;
  writes = writes || inner.writes;
  runs_handler = runs_handler || inner.runs_handler;
  treats_rows_alike = treats_rows_alike && inner.treats_rows_alike;
  if ((size += inner.size) > limits::layers) {
    throw FileError(message("it has more than the limit of ", limits::layers, " calls of layers and weights."));
  }
}

Traits Traits::in_call(std::optional<bool> training) const {
  Traits traits = *this;
  if (!training) return traits;
  if (*training && obstacle.empty()) traits.obstacle = obstacle_in_training;
  traits.draws = draws || (*training && draws_in_training);
  traits.obstacle_in_training.clear();
  traits.draws_in_training = false;
  return traits;
}

bool BuiltLayer::takes(std::string_view parameter) const {
  return takes_any_argument || std::ranges::count(parameters, parameter) != 0;
}

const Argument* first_tensor_in(const Argument& argument) {
  if (argument.is_tensor()) return &argument;
  for (const Argument& item : argument.items) {
    if (const Argument* found = first_tensor_in(item)) return found;
  }
  return nullptr;
}

Outputs run_layer(const BuiltLayer& built, const CallContext& context, Arguments arguments, bool training) {
  DType dtype = float64;
  if (!context.is_float64)
    dtype = built.dtype ? *built.dtype : first_floating_dtype(arguments).value_or(context.floating);
  if (context.is_float64) {
    cast_floating(arguments, dtype);  // for the arrays that are stored among them
  } else if (built.dtype && built.layer.autocasts) {
    cast_floating(std::span(arguments).first(built.casts_every_argument ? arguments.size() : 1), dtype);
  }
  const Call call(context, arguments, dtype, training);
  Outputs outputs = built.layer.forward(call);
  if (outputs.empty() || !std::ranges::all_of(outputs, [](const Masked& y) { return y.value.defined(); })) {
    throw ValueError("it gives no tensor.");
  }
  if (built.layer.masks == Masks::drops || built.layer.masks == Masks::keeps) {
    const Tensor mask = built.layer.masks == Masks::keeps ? call.mask() : Tensor();
    for (Masked& output : outputs) output.mask = mask;
  }
  return outputs;
}

Outputs run_inner_layer(const BuiltLayer& built, const CallContext& context, Arguments arguments, bool training) try {
  return run_layer(built, context, std::move(arguments), training);
} catch (...) {
  rethrow_at(message("layer \"", built.name, "\" (", built.class_name, ")"));
}

Outputs InnerLayer::operator()(const Call& call, Argument inputs, std::vector<Keyword> keywords) const {
  Arguments arguments;
  arguments.push_back(std::move(inputs));
  arguments[0].key = built_->parameters.at(0);
  bool training = call.training();
  for (auto& [name, value] : keywords) {
    if (value.is_none()) continue;
    if (name == "training") {
      training = value.flag();
      continue;
    }
    if (name != "mask" && !takes(name)) unsupported(message(built_->class_name, " takes no argument \"", name, "\"."));
    arguments.push_back(std::move(value));
    arguments.back().key = name;
  }
  return run_inner_layer(*built_, call.context(), std::move(arguments), training);
}

bool InnerLayer::takes(std::string_view parameter) const { return built_->takes(parameter); }

Masks InnerLayer::masks() const { return built_->layer.masks; }

}  // namespace tapegrad::importer::keras
