#include "import/keras/network.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "import/keras/arguments.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;

void gather_leaves(const Argument& argument, std::vector<const Argument*>& leaves) {
  if (!argument.is_list() && argument.kind != Argument::Kind::dictionary) leaves.push_back(&argument);
  for (const Argument& item : argument.items) gather_leaves(item, leaves);
}

// A dictionary may have more than the model takes, and may go by the names of the input layers.
std::vector<const Argument*> in_order_of_inputs(const Network& network, const Argument& argument) {
  std::vector<const Argument*> leaves;
  for (const Network::Input& input : network.inputs) {
    if (argument.kind != Argument::Kind::dictionary) break;
    const std::string& key = input.key.empty() ? network.steps[input.step].name : input.key;
    const auto found = std::ranges::lower_bound(argument.items, key, {}, &Argument::key);
    if (found != argument.items.end() && found->key == key && found->items.empty()) leaves.push_back(&*found);
  }
  if (leaves.size() == network.inputs.size()) return leaves;
  leaves.clear();
  gather_leaves(argument, leaves);
  return leaves;
}

void fill(std::span<Argument> arguments, std::span<const Masked> tensors) {
  for (Argument& argument : arguments) {
    if (const std::optional<std::size_t> place = place_of(argument)) argument.masked = tensors[*place];
    fill(argument.items, tensors);
  }
}

}  // namespace

Traits LayerCall::traits() const {
  Traits all = layer->traits.in_call(training);
  if (all.obstacle.empty()) all.obstacle = obstacle;
  return all;
}

std::vector<Feed> feeds_of(const Network& network, std::span<const Argument> arguments) {
  const std::vector<const Argument*> tensors = in_order_of_inputs(network, arguments[0]);
  if (tensors.size() != network.inputs.size() || !std::ranges::all_of(tensors, &Argument::is_tensor)) {
    throw FileError(message("it is a model of ", counted(network.inputs.size(), "input"),
                            ", but is not called on that many tensors."));
  }
  const auto mask = std::ranges::find(arguments, "mask", &Argument::key);
  std::vector<const Argument*> masks;
  if (mask != arguments.end()) masks = in_order_of_inputs(network, *mask);
  std::vector<Feed> feeds;
  feeds.reserve(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) {
    feeds.push_back({tensors[i], i < masks.size() && masks[i]->is_tensor() ? masks[i] : nullptr});
  }
  return feeds;
}

Arguments filled(const LayerCall& step, std::span<const Masked> tensors) {
  Arguments arguments = step.arguments;
  fill(arguments, tensors);
  return arguments;
}

void check_output_count(const LayerCall& step, std::size_t count) {
  if (step.gives_one && count != 1) unsupported(message("it gives ", count, " tensors in a Sequential model."));
}

Outputs run_network(const Network& network, const Call& call) {
  std::vector<Outputs> results(network.steps.size());
  const auto run = [&](std::size_t index, std::span<const Masked> tensors) {
    const LayerCall& step = network.steps[index];
    results[index] =
        run_inner_layer(*step.layer, call.context(), filled(step, tensors), step.training.value_or(call.training()));
    check_output_count(step, results[index].size());
  };
  const auto value_of = [&](const Source& source) {
    if (source.output >= results[source.step].size()) {
      throw FileError(message("layer \"", network.steps[source.step].name, "\" has no output ", source.output, "."));
    }
    const Masked& value = results[source.step][source.output];
    return source.is_stripped ? Masked(value.value) : value;
  };

  const std::vector<Feed> feeds = feeds_of(network, call.arguments());
  for (std::size_t i = 0; i < feeds.size(); ++i) {
    Masked given = feeds[i].tensor->masked;
    if (feeds[i].mask != nullptr) given.mask = feeds[i].mask->masked.value;
    run(network.inputs[i].step, {&given, 1});
  }
  for (const std::size_t index : network.order) {
    if (!results[index].empty()) continue;
    std::vector<Masked> tensors;
    for (const Source& source : network.steps[index].sources) tensors.push_back(value_of(source));
    run(index, tensors);
  }
  Outputs outputs;
  for (const Network::Output& output : network.outputs) outputs.push_back(value_of(output.source));
  return outputs;
}

}  // namespace tapegrad::importer::keras
