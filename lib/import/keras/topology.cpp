#include "import/keras/topology.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/fail.hpp"
#include "import/graph/limits.hpp"
#include "import/keras/arguments.hpp"
#include "import/keras/limits.hpp"
#include "import/rethrow.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;

constexpr std::string_view input_class = "InputLayer";

PartialShape shape_of(const Config& lengths) {
  if (lengths.is_null()) return std::nullopt;
  Integers shape = lengths.integers();
  if (shape.size() > max_rank || std::ranges::any_of(shape, [](std::int64_t length) { return length < -1; })) {
    lengths.refuse(message("a shape of at most ", max_rank, " axes"));
  }
  return shape;
}

// From the config of an input layer, or of the first layer of a Sequential model that has none.
Network::Input input_of(const Config& config) {
  Network::Input input;
  input.shape = shape_of(config[config.has("batch_shape") ? "batch_shape" : "batch_input_shape"]);
  const Config& dtype = config["dtype"];
  input.type_name = dtype.is_text() ? dtype.text() : "";
  try {
    input.dtype = dtype.dtype(float32);
  } catch (const UnsupportedError&) {
    if (input.type_name.empty()) input.type_name = "of an unknown type";
  }
  if (config["ragged"].flag(false)) input = {.key = {}, .shape = {}, .type_name = "ragged", .dtype = {}};
  return input;
}

// The same from a Sequential model, whose first layer may be another.
Network::Input implied_input_of(const Config& serialized) {
  const Config& config = serialized["config"];
  const std::vector<Config>& layers = layers_in(config).items();
  if (serialized["class_name"].text() != "Sequential" || layers.empty()) {
    return config.is_object() ? input_of(config) : Network::Input();
  }
  Network::Input input = implied_input_of(layers[0]);
  if (!input.shape && config.is_object()) input.shape = shape_of(config["build_input_shape"]);
  if (const Config& built_for = serialized["build_config"]["input_shape"]; !input.shape && built_for.is_list()) {
    input.shape = shape_of(built_for);
  }
  return input;
}

void set_arguments(LayerCall& step, StoredCall call) {
  const BuiltLayer& layer = *step.layer;
  for (std::size_t place = 0; place < call.positional.size(); ++place) {
    call.positional[place].key = place < layer.parameters.size() ? layer.parameters[place] : message("argument", place);
  }
  step.arguments.emplace_back().key = layer.parameters.at(0);
  for (std::vector<Argument>* given : {&call.positional, &call.keywords}) {
    for (Argument& argument : *given) {
      if (argument.is_none()) continue;
      if (argument.key == layer.parameters[0]) {
        step.arguments[0] = std::move(argument);
      } else if (argument.key == "training" && argument.is_number()) {
        step.training = argument.flag();
      } else if (argument.key == "mask" || (argument.key != "training" && layer.takes(argument.key))) {
        step.arguments.push_back(std::move(argument));
      } else {
        step.obstacle = message("with the argument \"", argument.key, "\"");
      }
    }
  }
}

std::size_t add_call(Network& network, std::shared_ptr<const BuiltLayer> layer, std::string name, StoredCall call) {
  if (network.steps.size() >= limits::layers) {
    throw FileError(message("it has more than the limit of ", limits::layers, " calls of layers."));
  }
  set_arguments(network.steps.emplace_back(LayerCall{std::move(name), std::move(layer)}), std::move(call));
  return network.steps.size() - 1;
}

StoredCall call_on(std::size_t count) {
  std::vector<Argument> tensors;
  tensors.reserve(count);
  for (std::size_t place = 0; place < count; ++place) tensors.push_back(placeholder(place));
  return {{count == 1 ? tensors[0] : Argument::list_of(tensors)}, {}, {}};
}

void add_implied_input(Network& network, Network::Input input, std::string name) {
  auto layer = std::make_shared<BuiltLayer>();
  layer->name = name;
  layer->class_name = input_class;
  layer->layer = {[](const Call& call) -> Outputs { return call.input(); }, Masks::keeps};
  layer->parameters = {"inputs"};
  input.step = add_call(network, std::move(layer), std::move(name), call_on(1));
  network.inputs.push_back(std::move(input));
}

Network connect_in_turn(const Config& serialized, const BuiltLayers& layers) {
  if (layers.empty()) throw FileError("it is a Sequential model with no layers.");
  Network network;
  const BuiltLayer& first = *layers[0];
  const bool has_input_layer = first.class_name == input_class;
  if (has_input_layer) {
    network.inputs.push_back(input_of(layers_in(serialized["config"]).items()[0]["config"]));
    add_call(network, layers[0], first.name, call_on(1));
  } else if (first.network && first.class_name != "Sequential") {
    for (const Network::Input& input : first.network->inputs) {
      add_implied_input(network, input, first.network->steps[input.step].name);
    }
  } else {
    add_implied_input(network, implied_input_of(serialized), first.name + "_input");
  }
  for (const Network::Input& input : network.inputs) network.outputs.push_back({{input.step}, ""});

  std::map<std::string, std::size_t> calls;
  for (const auto& layer : std::span(layers).subspan(has_input_layer ? 1 : 0)) {
    const std::size_t earlier = calls[layer->name]++;
    const std::size_t index = add_call(network, layer, earlier == 0 ? layer->name : message(layer->name, "@", earlier),
                                       call_on(network.outputs.size()));
    for (const Network::Output& output : std::exchange(network.outputs, {})) {
      network.steps[index].sources.push_back(output.source);
    }
    network.steps[index].gives_one = !layer->network;
    for (std::size_t place = 0; place < (layer->network ? layer->network->outputs.size() : 1); ++place) {
      network.outputs.push_back({{index, place}, layer->network ? layer->network->outputs[place].key : ""});
    }
  }
  return network;
}

class Wiring {
 public:
  Wiring(const Config& config, const BuiltLayers& layers, const Writer& writer) : is_keras3_(writer.is_keras3()) {
    for (std::size_t i = 0; i < layers.size(); ++i) add_calls(config["layers"].items()[i], layers[i]);
    const std::vector<NamedReference> outputs = read_references(config["output_layers"]);
    for (const NamedReference& output : outputs) note(output.reference);
    for (std::size_t index = 0; index < references_.size(); ++index) {
      for (const Reference& reference : references_[index])
        network_.steps[index].sources.push_back(find(reference, false));
    }
    for (const auto& [reference, key] : outputs) network_.outputs.push_back({find(reference, true), key});
    for (const auto& [reference, key] : read_references(config["input_layers"])) add_input(reference.layer, key);
  }

  Network take() { return std::move(network_); }

 private:
  struct Calls {
    const Config* entry = nullptr;
    std::vector<std::size_t> steps;
    bool is_counted_from_zero = false;
    bool is_input = false;
  };

  void add_calls(const Config& entry, const std::shared_ptr<const BuiltLayer>& layer) try {
    Calls& calls = layers_[layer->name];
    if (std::exchange(calls.entry, &entry) != nullptr) throw FileError("two layers have that name.");
    const auto add = [&](StoredCall call) {
      for (const Reference& reference : call.references) note(reference);
      references_.push_back(std::move(call.references));
      const std::string name = calls.steps.empty() ? layer->name : message(layer->name, "@", calls.steps.size());
      calls.steps.push_back(add_call(network_, layer, name, std::move(call)));
    };
    if (layer->class_name == input_class) return add(call_on(1));
    const bool keeps_structure = layer->class_name == "TFOpLambda" || layer->class_name == "SlicingOpLambda";
    for (const Config& node : entry["inbound_nodes"].items()) add(read_call(node, keeps_structure));
  } catch (...) {
    rethrow_at(message("layer \"", layer->name, "\""));
  }

  void note(const Reference& reference) {
    if (reference.call == 0) layers_[reference.layer].is_counted_from_zero = true;
  }

  Calls& calls_of(const std::string& layer) {
    Calls& calls = layers_[layer];
    if (calls.steps.empty())
      throw FileError(message("it uses a layer \"", layer, "\", which it lacks or never calls."));
    return calls;
  }

  // Keras 2 counts a nested model's own graph as its first call, if it has one by then. Keras 3 does so among the
  // outputs only. Its early versions also count the calls that other models make, which one call leaves no doubt about.
  Source find(const Reference& reference, bool is_output) {
    const Calls& calls = calls_of(reference.layer);
    const BuiltLayer& layer = *network_.steps[calls.steps[0]].layer;
    const bool counts_from_one = is_keras3_ ? is_output && layer.network && layer.class_name != "Sequential"
                                            : layer.network && !calls.is_counted_from_zero;
    const std::uint64_t call =
        calls.steps.size() == 1 ? 0 : static_cast<std::uint64_t>(reference.call) - counts_from_one;
    const auto output = static_cast<std::size_t>(reference.output);
    if (call >= calls.steps.size() || output >= importer::limits::outputs_of_a_node / 2) {
      throw FileError(message("layer \"", reference.layer, "\" has no output ", reference.output, " of a call ",
                              reference.call, "."));
    }
    return {calls.steps[call], output};
  }

  void add_input(const std::string& layer, const std::string& key) {
    Calls& calls = calls_of(layer);
    if (network_.steps[calls.steps[0]].layer->class_name != input_class || std::exchange(calls.is_input, true)) {
      throw FileError(message("its input \"", layer, "\" is not an input layer, or is listed twice."));
    }
    Network::Input& input = network_.inputs.emplace_back(input_of((*calls.entry)["config"]));
    input.step = calls.steps[0];
    input.key = key;
  }

  bool is_keras3_;
  Network network_;
  std::map<std::string, Calls> layers_;
  std::vector<std::vector<Reference>> references_;  // for each step
};

// The steps that the outputs need, each after its sources. A chain may be longer than the stack is deep.
std::vector<std::size_t> needed_steps(const Network& network) {
  enum class State : std::uint8_t { unseen, open, done };
  std::vector<State> states(network.steps.size());
  std::vector<bool> is_fed(network.steps.size());
  for (const Network::Input& input : network.inputs) is_fed[input.step] = true;
  std::vector<std::size_t> order;
  std::vector<std::pair<std::size_t, std::size_t>> path;  // a step, and how many of its sources are seen to
  const auto enter = [&](std::size_t index) {
    const LayerCall& step = network.steps[index];
    if (states[index] == State::done) return;
    if (states[index] == State::open) throw FileError(message("layer \"", step.name, "\" depends on itself."));
    if (step.layer->class_name == input_class && step.sources.empty() && !is_fed[index]) {
      throw FileError(message("it needs the input layer \"", step.name, "\", which is not among its inputs."));
    }
    states[index] = State::open;
    path.emplace_back(index, 0);
  };
  for (const Network::Output& output : network.outputs) {
    for (enter(output.source.step); !path.empty();) {
      const auto [index, next] = path.back();
      if (next < network.steps[index].sources.size()) {
        ++path.back().second;
        enter(network.steps[index].sources[next].step);
        continue;
      }
      states[index] = State::done;
      order.push_back(index);
      path.pop_back();
    }
  }
  return order;
}

// Keras runs first the steps that are furthest from the outputs, and equally far ones as a walk back from there met
// them.
void put_in_order(Network& network) {
  network.order = needed_steps(network);
  std::vector<std::int64_t> depths(network.steps.size());
  std::vector<std::size_t> met(network.steps.size());
  std::size_t meetings = 0;
  std::map<const BuiltLayer*, std::int64_t> depths_of_layers;
  const auto meet = [&](std::size_t index, std::int64_t depth) {
    if (met[index] == 0) met[index] = ++meetings;
    return depths[index] = std::max(depths[index], depth);
  };
  for (const std::size_t index : std::views::reverse(network.order)) {
    std::int64_t& depth = depths_of_layers[network.steps[index].layer.get()];
    depth = meet(index, depth);
    for (const Source& source : network.steps[index].sources) meet(source.step, depth + 1);
  }
  std::ranges::sort(network.order, {}, [&](std::size_t index) { return std::pair(-depths[index], met[index]); });
}

void mark_stripped_masks(Network& network) {
  std::set<std::pair<std::size_t, std::size_t>> stripped;
  const auto mark = [&](Source& source) { source.is_stripped = stripped.contains({source.step, source.output}); };
  for (const std::size_t index : network.order) {
    LayerCall& step = network.steps[index];
    std::ranges::for_each(step.sources, mark);
    if (!step.layer->layer.strips_masks) continue;
    for (const Source& source : step.sources) stripped.emplace(source.step, source.output);
  }
  for (Network::Output& output : network.outputs) mark(output.source);
}

}  // namespace

const Config& layers_in(const Config& model_config) {
  return model_config.is_list() ? model_config : model_config["layers"];
}

Network connect(const Config& serialized, const BuiltLayers& layers, const Writer& writer) {
  Network network = serialized["class_name"].text() == "Sequential"
                        ? connect_in_turn(serialized, layers)
                        : Wiring(serialized["config"], layers, writer).take();
  put_in_order(network);
  mark_stripped_masks(network);
  return network;
}

Layer input_layer(const Config& config, const Writer& writer) {
  Network::Input input = input_of(config);
  if (!writer.is_keras3() && !writer.is_tf_keras) input = {};
  const auto conform = [dtype = input.dtype, shape = input.shape](const Call& call) -> Outputs {
    Tensor x = call.input();
    const auto surplus = shape ? x.rank() - std::ssize(*shape) : 0;
    if (surplus == 1 && x.shape()[x.rank() - 1] == 1) x = squeeze(x, -1);
    if (surplus == -1 && shape->back() == 1) x = expand_dims(x, -1);
    if (!dtype) return x;
    const DType wanted = is_floating(*dtype) && call.context().is_float64 ? float64 : *dtype;
    return x.dtype() == wanted ? x : cast(x, wanted);
  };
  return {conform, Masks::keeps};
}

}  // namespace tapegrad::importer::keras
