#include "import/keras/translation.hpp"

#include <algorithm>
#include <charconv>
#include <set>

#include "core/fail.hpp"
#include "import/graph/limits.hpp"
#include "import/keras/arguments.hpp"
#include "import/keras/dialect.hpp"
#include "import/keras/output_specs.hpp"
#include "import/keras/weights.hpp"
#include "import/rethrow.hpp"
#include "import/run/row_roles.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;

// A tensor, and its mask if it can have one. Without that, a part of the model needs no input but the tensor.
struct Signal {
  Edge value;
  std::optional<Edge> mask = {};
};

// The outputs of a step: those of a node, or else a nested model's.
struct Produced {
  std::size_t node = 0;
  bool gives_masks = false;
  std::vector<Signal> listed = {};

  std::optional<Signal> operator[](std::size_t output) const {
    if (!listed.empty()) return output < listed.size() ? std::optional(listed[output]) : std::nullopt;
    if (output >= importer::limits::outputs_of_a_node / 2) return std::nullopt;
    return gives_masks ? Signal{{node, 2 * output}, Edge{node, 2 * output + 1}} : Signal{{node, output}};
  }
};

using ProducedByName = std::map<std::string, Produced, std::less<>>;

Effect effect_of(const Traits& traits) {
  if (traits.writes) return Effect::writes;
  return traits.draws ? Effect::draws : traits.runs_handler ? Effect::opaque : Effect::none;
}

bool may_give_masks(const LayerNode& node) {
  const BuiltLayer& built = *node.step->layer;
  const bool is_given_one = std::ranges::count(node.has_mask, true) != 0 ||
                            std::ranges::count(node.step->arguments, "mask", &Argument::key) != 0;
  return built.layer.masks != Masks::drops && (is_given_one || built.traits.creates_masks);
}

class Translator {
 public:
  explicit Translator(const std::vector<std::optional<Variable>>& weights) {
    for (const std::optional<Variable>& weight : weights) {
      places_.push_back(variables.size());
      if (weight) variables.push_back(*weight);
    }
  }

  std::size_t add_node(Node::Kind kind, std::string name, std::string op, std::vector<Edge> inputs) {
    if (graph->nodes.size() >= importer::limits::nodes || (edges_ += inputs.size()) > importer::limits::edges) {
      throw FileError(message("it has more than the limit of ", importer::limits::nodes, " nodes and ",
                              importer::limits::edges, " edges."));
    }
    Node& node = graph->nodes.emplace_back();
    node.kind = kind;
    node.name = std::move(name);
    node.op = std::move(op);
    node.inputs = std::move(inputs);
    return graph->nodes.size() - 1;
  }

  // The inputs of the outermost model are what its input layers give, and those of another what they take.
  std::vector<Signal> add_network(const std::shared_ptr<const Network>& network, const std::vector<Signal>& inputs,
                                  const std::string& prefix, bool training) {
    std::vector<std::optional<Produced>> produced(network->steps.size());
    const auto add = [&](std::size_t index, const std::vector<Signal>& sources) {
      const LayerCall& step = network->steps[index];
      produced[index] = add_step({network, &step}, sources, prefix + step.name, step.training.value_or(training));
    };
    const auto signal_of = [&](const Source& source) {
      std::optional<Signal> signal = produced[source.step].value()[source.output];
      if (!signal)
        throw FileError(message("layer \"", network->steps[source.step].name, "\" has no output ", source.output, "."));
      if (source.is_stripped) signal->mask.reset();
      return *signal;
    };
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const std::size_t index = network->inputs[i].step;
      if (prefix.empty()) {
        produced[index] = by_name[network->steps[index].name] = {.listed = {inputs[i]}};
      } else {
        add(index, {inputs[i]});
      }
    }
    for (const std::size_t index : network->order) {
      if (produced[index]) continue;
      std::vector<Signal> sources;
      for (const Source& source : network->steps[index].sources) sources.push_back(signal_of(source));
      add(index, sources);
    }
    std::vector<Signal> outputs;
    outputs.reserve(network->outputs.size());
    for (const Network::Output& output : network->outputs) outputs.push_back(signal_of(output.source));
    return outputs;
  }

  std::shared_ptr<Graph> graph = std::make_shared<Graph>();
  std::vector<LayerNode> layer_nodes;
  std::vector<Variable> variables;
  ProducedByName by_name;

 private:
  Produced add_step(std::shared_ptr<const LayerCall> step, const std::vector<Signal>& sources, const std::string& name,
                    bool training) {
    std::optional<Produced> produced;
    if (step->layer->network && step->obstacle.empty()) produced = add_model(*step, sources, name, training);
    if (!produced) produced = add_layer({std::move(step), training}, sources, name);
    by_name.emplace(name, *produced);
    return *produced;
  }

  // Absent if the model is called on a stored array, which is no edge.
  std::optional<Produced> add_model(const LayerCall& step, const std::vector<Signal>& sources, const std::string& name,
                                    bool training) try {
    std::vector<Signal> inputs;
    for (const auto& [tensor, mask] : feeds_of(*step.layer->network, step.arguments)) {
      const std::optional<std::size_t> place = place_of(*tensor);
      const std::optional<std::size_t> place_of_mask = mask != nullptr ? place_of(*mask) : std::nullopt;
      if (!place || (mask != nullptr && !place_of_mask)) return std::nullopt;
      inputs.push_back(sources.at(*place));
      if (place_of_mask) inputs.back().mask = sources.at(*place_of_mask).value;
    }
    std::vector<Signal> outputs = add_network(step.layer->network, inputs, name + "/", training);
    // Its outputs pass through a node of their own, so that they can be fed under the model's name.
    std::vector<Edge> values;
    values.reserve(outputs.size());
    for (Signal& output : outputs) values.push_back(std::exchange(output.value, {graph->nodes.size(), values.size()}));
    add_node(Node::Kind::identity, name, step.layer->class_name, std::move(values));
    return Produced{.listed = std::move(outputs)};
  } catch (...) {
    rethrow_at(message("layer \"", step.name, "\""));
  }

  Edge add_read(std::size_t place) {
    const std::size_t handle = add_node(Node::Kind::constant, variables.at(place).name(), "Variable", {});
    graph->nodes[handle].constant = std::make_shared<Handle>(place);
    return {add_node(Node::Kind::op, variables[place].name(), "ReadVariable", {{handle}})};
  }

  Produced add_layer(LayerNode layer, const std::vector<Signal>& sources, const std::string& name) {
    const BuiltLayer& built = *layer.step->layer;
    const Traits traits = layer.step->traits().in_call(layer.training);
    std::vector<Edge> inputs;
    for (const Signal& source : sources) {
      inputs.push_back(source.value);
      if (source.mask) inputs.push_back(*source.mask);
      layer.has_mask.push_back(source.mask.has_value());
    }
    if (built.weights) layer.weights = indices_in(*built.weights);
    for (const std::size_t weight : layer.weights) {
      inputs.push_back(add_read(layer.variables.emplace_back(places_.at(weight))));
    }
    layer.gives_masks = may_give_masks(layer);
    layer.effect = effect_of(traits);

    const std::size_t index = add_node(Node::Kind::op, name, built.class_name, std::move(inputs));
    Node& node = graph->nodes[index];
    node.obstacle = traits.obstacle;
    node.attributes().emplace(layer_attribute, std::ssize(layer_nodes));
    node.attributes().emplace(same_ops_attribute, traits.treats_rows_alike);
    return {index, layer_nodes.emplace_back(std::move(layer)).gives_masks};
  }

  std::vector<std::size_t> places_;  // of each weight among the variables
  std::size_t edges_ = 0;
};

// "lstm" is that layer's first output, and "lstm:1" its second.
auto tensor_finder(ProducedByName by_name) {
  return [all = std::make_shared<const ProducedByName>(std::move(by_name))](std::string_view name) {
    std::size_t output = 0;
    auto found = all->find(name);
    if (const std::size_t colon = name.rfind(':'); found == all->end() && colon != std::string_view::npos) {
      const char* end = name.data() + name.size();
      const auto [stop, error] = std::from_chars(name.data() + colon + 1, end, output);
      if (stop == end && error == std::errc()) found = all->find(name.substr(0, colon));
    }
    std::optional<Terminal> terminal;
    if (const std::optional<Signal> signal = found == all->end() ? std::nullopt : found->second[output]) {
      terminal = {{std::string(name), std::string(name), {}, {}}, {}, signal->value};
    }
    return terminal;
  };
}

// A dictionary's key is a second name, unless a tensor has it already.
void add_second_name(TensorSpec& spec, const std::string& key, const std::vector<Terminal>& others) {
  const auto has_it = [&](const Terminal& other) { return other.spec.name == key || other.spec.tensor_name == key; };
  if (!key.empty() && std::ranges::none_of(others, has_it)) spec.tensor_name = key;
}

DType floating_dtype_of(const std::vector<Variable>& variables) {
  const auto first = std::ranges::find_if(variables, [](const Variable& each) { return is_floating(each.dtype()); });
  return first == variables.end() ? float32 : first->dtype();
}

}  // namespace

Contents translate(const BuiltLayer& model, const std::vector<std::optional<Variable>>& weights) {
  const Network& network = *model.network;
  Translator translator(weights);
  Signature signature;
  std::vector<Signal> inputs;
  for (const Network::Input& input : network.inputs) {
    const std::string& name = network.steps[input.step].name;
    inputs.push_back({{translator.add_node(Node::Kind::parameter, name, "InputLayer", {})}});
    PartialShape shape = input.shape;
    // Keras holds only a stateful model to the batch size that it was built with.
    if (shape && !shape->empty() && !model.traits.writes) shape->front() = -1;
    signature.inputs.push_back({{name, name, input.dtype, shape}, input.type_name, inputs.back().value});
  }
  const std::vector<Signal> outputs = translator.add_network(model.network, inputs, "", false);
  std::map<std::string, std::size_t> uses_of_names;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::string name = network.steps[network.outputs[i].source.step].layer->name;
    while (const std::size_t earlier = uses_of_names[name]++) name += message("_", earlier);
    signature.outputs.push_back({{name, name, {}, {}}, {}, outputs[i].value});
  }
  for (std::size_t i = 0; i < inputs.size(); ++i)
    add_second_name(signature.inputs[i].spec, network.inputs[i].key, signature.inputs);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    add_second_name(signature.outputs[i].spec, network.outputs[i].key, signature.outputs);
  const DType floating = floating_dtype_of(translator.variables);
  find_output_specs(model, weights, floating, signature);

  Contents contents;
  contents.graph = translator.graph;
  contents.dialect = make_dialect(std::move(translator.layer_nodes), floating);
  contents.signatures["main"] = std::move(signature);
  contents.find_tensor = tensor_finder(std::move(translator.by_name));
  contents.variables = std::move(translator.variables);
  contents.listed_variables = contents.variables.size();
  return contents;
}

}  // namespace tapegrad::importer::keras
