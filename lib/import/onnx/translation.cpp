#include "import/onnx/translation.hpp"

#include <algorithm>
#include <unordered_set>

#include <tapegrad/ops/factories.hpp>

#include "core/fail.hpp"
#include "import/onnx/classes.hpp"
#include "import/onnx/control_flow.hpp"
#include "import/onnx/hidden_types.hpp"
#include "import/onnx/known_attributes.hpp"
#include "import/onnx/origins.hpp"
#include "import/onnx/parts.hpp"
#include "import/onnx/result_dtypes.hpp"
#include "import/rethrow.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::message;

// One call of a function, or the model itself.
struct Call {
  const Call* caller;
  const FunctionProto* function;
  const Opsets& opsets;
  Settings settings = {};
  std::string prefix = {};  // of the names of its nodes
};

// One use of a graph, or of a function's body.
struct Scope {
  Draft& draft;
  const Call& call;
  const Scope* outer;
  std::size_t depth;
  std::unordered_map<std::string_view, Wire> wires = {};

  Wire find(std::string_view name) const {
    for (const Scope* scope = this; scope; scope = scope->outer) {
      if (const auto found = scope->wires.find(name); found != scope->wires.end()) return found->second;
    }
    throw FileError(message("the value \"", name, "\" is not defined."));
  }
};

void check_opsets(const Opsets& opsets) {
  const auto found = opsets.find("");
  if (found == opsets.end() || (found->second >= 1 && found->second <= newest_opset)) return;
  throw UnsupportedError(message("it is written for opset ", found->second, ", but only 1 to ", newest_opset,
                                 " are known. Export it with opset_version=", newest_opset, " or less."));
}

// A reference to an attribute that the call does not give is no attribute.
Settings settings_of(const NodeProto& proto, const Call& call) {
  Settings settings;
  for (const AttributeProto& attribute : proto.attributes) {
    if (attribute.reference.empty()) {
      settings[attribute.name] = &attribute;
    } else if (const auto given = call.settings.find(attribute.reference); given != call.settings.end()) {
      if (given->second->graph) unsupported("with a graph that is an attribute of its function");
      settings[attribute.name] = given->second;
    }
  }
  return settings;
}

Wires outputs_of(const Wire& first, std::size_t count) {
  Wires outputs(count);
  for (std::size_t place = 0; place < count; ++place) outputs[place] = first.sibling(place);
  return outputs;
}

// What a node's attributes weigh, in edges. Each call of a function has copies of them, but for tensors.
std::size_t weight_of(const Node& node) {
  std::size_t bytes = 0;
  for (const auto& [name, value] : node.attributes()) {
    bytes += name.size();
    if (const auto* text = std::get_if<std::string>(&value)) bytes += text->size();
    if (const auto* list = std::get_if<Integers>(&value)) bytes += list->size() * sizeof(std::int64_t);
    if (const auto* list = std::get_if<std::vector<double>>(&value)) bytes += list->size() * sizeof(double);
    if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
      for (const std::string& text : *list) bytes += sizeof(std::string) + text.size();
    }
  }
  return bytes / (4 * sizeof(Edge));
}

// Whether a Dropout is the identity in every call.
bool never_trains(const Node& dropout, const Wires& inputs) {
  if (opset_of(dropout) < 7) return dropout.integer("is_test", 0) != 0;
  if (inputs.size() < 3 || !inputs[2].draft) return true;
  const Tensor& mode = inputs[2].draft->graph()->nodes[inputs[2].edge.node].constant.tensor;
  return mode.defined() && mode.size() == 1 && !mode.item<bool>();
}

// A classifier picks its labels from a stored list. If `list` is one of strings, their places stand in for it.
void number_classes(Draft& draft, Wire& list) {
  const std::int64_t count = list.draft ? list.draft->graph()->nodes[list.edge.node].integer("#strings", 0) : 0;
  if (count == 0) return;
  draft.spend(0, static_cast<std::size_t>(count));
  list = draft.constant(arange(count, int64));
  list.hidden = class_names;
}

class Translator {
 public:
  Translator(const ModelProto& model, TensorReader& tensors, const UserHandlers& user_handlers)
      : model_(model),
        tensors_(tensors),
        attributes_(tensors),
        user_handlers_(user_handlers),
        origins_(origins_of(model)) {}

  Translation run() && {
    check_opsets(model_.opsets);
    Draft draft;
    const Call call{nullptr, nullptr, model_.opsets};
    Scope scope{draft, call, nullptr, 0};
    add_initializers(scope, model_.graph);
    for (const Declaration& input : model_.graph.inputs) {
      if (scope.wires.contains(input.name)) continue;
      Wire& wire = scope.wires[input.name] = draft.parameter(std::string(input.name));
      wire.stated = element_type_of(input.element);
      wire.hidden = if_hidden(input.element);
      wire.dtype = real_dtype_for(*wire.stated);
    }
    use_as_data(add_nodes(scope, model_.graph));

    Translation result{draft.graph(), {}, {}};
    for (const auto& [name, wire] : scope.wires)
      result.values[name] = {.edge = wire.edge, .inferred = wire.dtype, .names_classes = wire.hidden == class_names};
    for (const Initializer& initializer : model_.graph.initializers) {
      const auto found = stored_.find(&initializer);
      if (found != stored_.end()) result.values[initializer.name].dtype = found->second.value.tensor.dtype();
    }
    stored_.clear();
    result.variables.reserve(weights_.size());
    for (Weight& weight : weights_)
      result.variables.emplace_back(std::exchange(weight.value, {}), std::move(weight.options));
    return result;
  }

 private:
  struct Weight {
    Tensor value;
    VariableOptions options;
    Origin origin;
  };
  struct Stored {
    StoredTensor value;
    std::optional<std::size_t> variable;
  };

  // The graphs of a function share their initializers among its calls.
  const Stored& stored(const Initializer& initializer) {
    if (const auto found = stored_.find(&initializer); found != stored_.end()) return found->second;
    Stored made{initializer.is_sparse ? tensors_.sparse(initializer.bytes) : tensors_.dense(initializer.bytes), {}};
    if (is_floating(made.value.tensor.dtype()) && if_hidden(made.value.number) == 0) {
      std::string name(initializer.name);
      for (std::size_t& repeats = repeats_[name]; name.empty() || !taken_names_.insert(name).second;) {
        name = message(initializer.name, "_", ++repeats);
      }
      made.variable = weights_.size();
      const auto found = origins_.find(initializer.name);
      weights_.push_back(
          {made.value.tensor, {false, std::move(name)}, found == origins_.end() ? Origin::unknown : found->second});
    }
    return stored_.emplace(&initializer, std::move(made)).first->second;
  }

  std::int64_t string_count(const Initializer& initializer) {
    const auto [entry, is_new] = string_counts_.try_emplace(&initializer);
    if (is_new) entry->second = std::ssize(strings_in(initializer));
    return entry->second;
  }

  void add_initializers(Scope& scope, const GraphProto& graph) {
    for (const Initializer& initializer : graph.initializers) {
      Node node;
      node.name = initializer.name;
      node.op = "Initializer";
      Wire& wire = scope.wires[initializer.name];
      try {
        const auto& [value, variable] = stored(initializer);
        wire = scope.draft.constant(variable ? Value(std::make_shared<Handle>(*variable)) : Value(value.tensor));
        if (variable) wire = add_part(scope.draft, node, Part::read, {wire});
        wire.stated = value.type;
        wire.hidden = if_hidden(value.number);
        wire.variable = variable;
        wire.dtype = value.tensor.dtype();
      } catch (const UnsupportedError& error) {
        node.attributes().clear();
        node.attributes().emplace("#strings", string_count(initializer));
        node.obstacle = error.what();
        wire = scope.draft.add(std::move(node));
      } catch (...) {
        rethrow_at(message("the initializer \"", initializer.name, "\""));
      }
    }
  }

  // A parameter is trained if anything uses it, and an initializer of unknown origin if that is as more than a setting.
  void use_as_data(const Wires& wires, unsigned settings = 0) {
    for (const Wire& wire : wires) {
      if (wire.variable) {
        Weight& weight = weights_[*wire.variable];
        const bool is_data = (settings & 1) == 0;
        if (weight.origin == Origin::parameter || (weight.origin == Origin::unknown && is_data))
          weight.options.trainable = true;
      }
      settings >>= 1;
    }
  }

  Wires add_nodes(Scope& scope, const GraphProto& graph) {
    if (scope.depth > limits::nesting)
      throw FileError(message("it is nested past the limit of ", limits::nesting, " levels."));
    scope.draft.spend(1, graph.inputs.size() + graph.outputs.size());
    for (const NodeProto& proto : graph.nodes) add_node(scope, proto);
    Wires outputs;
    outputs.reserve(graph.outputs.size());
    for (const Declaration& output : graph.outputs) outputs.push_back(scope.find(output.name));
    return outputs;
  }

  Wires add_subgraph(const Scope& outer, Draft& draft, const GraphProto& graph, const Wires& arguments) {
    Scope scope{draft, outer.call, &outer, outer.depth + 1};
    add_initializers(scope, graph);
    // Until IR version 4, each initializer is listed as an input too.
    Names inputs;
    for (const Declaration& input : graph.inputs) {
      if (graph.inputs.size() == arguments.size() || !scope.wires.contains(input.name)) inputs.push_back(input.name);
    }
    if (inputs.size() != arguments.size()) {
      throw FileError(
          message("its graph takes ", counted(inputs.size(), "input"), ", but is given ", arguments.size(), "."));
    }
    for (std::size_t place = 0; place < inputs.size(); ++place) scope.wires[inputs[place]] = arguments[place];
    Wires outputs = add_nodes(scope, graph);
    use_as_data(outputs);
    return outputs;
  }

  Wires add_call(const Scope& caller, const Node& node, const FunctionProto& function, Settings settings,
                 Wires arguments) {
    for (const Call* call = &caller.call; call; call = call->caller) {
      if (call->function == &function) throw FileError("its function calls itself, which ONNX forbids.");
    }
    const std::vector<Declaration>& inputs = function.body.inputs;
    if (arguments.size() > inputs.size()) {
      throw FileError(
          message("its function takes ", counted(inputs.size(), "input"), ", but is given ", arguments.size(), "."));
    }
    caller.draft.spend(0, function.defaults.size());
    for (const AttributeProto& fallback : function.defaults) settings.try_emplace(fallback.name, &fallback);
    const Call call{&caller.call, &function, function.opsets, std::move(settings), node.name + "/"};
    Scope scope{caller.draft, call, nullptr, caller.depth + 1};
    arguments.resize(inputs.size());
    for (std::size_t place = 0; place < inputs.size(); ++place) scope.wires[inputs[place].name] = arguments[place];
    Wires outputs = add_nodes(scope, function.body);
    for (Wire& output : outputs) output = add_identity(scope.draft, node, output);
    return outputs;
  }

  // It is a node of its own, so that its name can be fed apart from its input's.
  static Wire add_identity(Draft& draft, const Node& site, const Wire& input) {
    return {&draft,     draft.add(named_as(site, Node::Kind::identity), {input}).edge, input.hidden, input.variable, {},
            input.dtype};
  }

  std::int64_t opset_for(const Call& call, std::string_view domain) const {
    for (const Opsets* opsets : {&call.opsets, &model_.opsets}) {
      if (const auto found = opsets->find(domain); found != opsets->end()) return found->second;
    }
    if (domain.empty()) throw FileError("the model names no opset for it, so the file is truncated or damaged.");
    return 1;
  }

  // A handler takes the place of a function of the same name.
  const FunctionProto* function_for(const NodeProto& proto, const std::string& op) const {
    const auto found = model_.functions.find({proto.domain, proto.op, proto.overload});
    if (found == model_.functions.end() || find_handler(op) || find_handler(user_handlers_, op)) return nullptr;
    return &found->second;
  }

  void add_node(Scope& scope, const NodeProto& proto) {
    Node node;
    node.name = message(scope.call.prefix, proto.name);
    node.op = proto.domain.empty() ? std::string(proto.op) : message(proto.domain, ".", proto.op);
    Wires inputs;
    Wires outputs;
    try {
      scope.draft.spend(0,
                        proto.inputs.size() + proto.outputs.size() + proto.attributes.size() + node.name.size() / 64);
      inputs.reserve(proto.inputs.size());
      for (const std::string_view name : proto.inputs) inputs.push_back(name.empty() ? Wire() : scope.find(name));
      while (!inputs.empty() && !inputs.back().draft) inputs.pop_back();
      outputs = apply(scope, proto, node, inputs);
      if (outputs.size() < proto.outputs.size()) throw FileError(message("it has no output ", outputs.size(), "."));
    } catch (const UnsupportedError& error) {
      node.obstacle = error.what();
      outputs = outputs_of(scope.draft.add(std::move(node), inputs), proto.outputs.size());
    } catch (...) {
      rethrow_at(message("node \"", proto.name, "\" (", node.op, ")"));
    }
    for (std::size_t place = 0; place < proto.outputs.size(); ++place) {
      if (!proto.outputs[place].empty()) scope.wires[proto.outputs[place]] = outputs[place];
    }
  }

  Wires apply(Scope& scope, const NodeProto& proto, Node& node, Wires& inputs) {
    Settings settings = settings_of(proto, scope.call);
    if (const FunctionProto* function = function_for(proto, node.op)) {
      return add_call(scope, node, *function, std::move(settings), inputs);
    }
    const bool is_standard = proto.domain.empty();
    attributes_.fill(node, settings, is_standard);
    scope.draft.spend(0, weight_of(node));
    node.attributes().emplace("#opset", opset_for(scope.call, proto.domain));
    node.attributes().emplace("#outputs", std::ssize(proto.outputs));
    const bool is_structural = node.op == "Identity" || node.op == "Constant" || lowering_of(node.op);
    if (is_structural || built_in(node.op)) check_attributes(node, settings);
    if (proto.domain == "ai.onnx.ml" && built_in(node.op) && opset_of(node) > newest_classical_opset)
      unsupported(message("in opset ", opset_of(node), ", which is newer than ", newest_classical_opset));

    if (node.op == "Identity") return {add_identity(scope.draft, node, inputs.empty() ? Wire() : inputs[0])};
    if (node.op == "Constant") {
      Wire value = scope.draft.constant(constant_value(node));
      value.hidden = hidden_output(node);
      return {value};
    }
    if (const Lowering lower = lowering_of(node.op)) {
      use_as_data(inputs);
      const auto write = [&](Draft& draft, const GraphProto& graph, const Wires& arguments) {
        return add_subgraph(scope, draft, graph, arguments);
      };
      return lower({scope.draft, node, settings, inputs, write});
    }
    return add_op(scope.draft, node, inputs, is_standard);
  }

  // The op's handler, unless the user has replaced it.
  const Handler* built_in(const std::string& op) const {
    return find_handler(user_handlers_, op) ? nullptr : find_handler(op);
  }

  Wires add_op(Draft& draft, const Node& site, Wires& inputs, bool is_standard) {
    Node node = site;
    const Handler* handler = built_in(node.op);
    if (!handler || !handler->traits.shape_only) use_as_data(inputs, handler ? handler->traits.settings : 0);
    // PyTorch adds a product to its bias, and only a first input is fused with its producer.
    if (handler && node.op == "Add" && opset_of(node) >= 7 && inputs.size() == 2 && inputs[1].draft == &draft &&
        inputs[0].variable && draft.graph()->nodes[inputs[1].edge.node].op == "MatMul") {
      std::swap(inputs[0], inputs[1]);
    }
    if (handler && node.op == "ai.onnx.ml.ArrayFeatureExtractor" && !inputs.empty()) number_classes(draft, inputs[0]);
    for (std::size_t place = 0; place < inputs.size(); ++place) {
      if (inputs[place].hidden != 0) node.attributes().emplace(message("#type", place), inputs[place].hidden);
    }
    if (node.op == "CastLike" && inputs.size() == 2 && inputs[1].stated) {
      node.attributes().emplace("#like", *inputs[1].stated);
    }
    if (handler && node.op == "Dropout" && never_trains(node, inputs)) node.attributes().emplace("#pure", true);
    Wires outputs = outputs_of(draft.add(std::move(node), inputs), output_count(site));
    const std::int64_t hidden = handler || is_standard ? hidden_output(draft.graph()->nodes.back()) : 0;
    // The later outputs of other ops are indices, counts or masks.
    for (Wire& output : outputs) {
      if (output.edge.output == 0 || site.op == "Split") output.hidden = hidden;
      if (handler) output.dtype = result_dtype(site, inputs, output.edge.output);
    }
    return outputs;
  }

  const ModelProto& model_;
  TensorReader& tensors_;
  AttributeReader attributes_;
  const UserHandlers& user_handlers_;
  std::unordered_map<std::string_view, Origin> origins_;
  std::unordered_map<const Initializer*, Stored> stored_;
  std::unordered_map<const Initializer*, std::int64_t> string_counts_;
  std::vector<Weight> weights_;
  std::unordered_map<std::string, std::size_t> repeats_;
  std::unordered_set<std::string> taken_names_;
};

}  // namespace

Translation translate(const ModelProto& model, TensorReader& tensors, const UserHandlers& user_handlers) {
  for (const auto& [key, function] : model.functions) check_opsets(function.opsets);
  return Translator(model, tensors, user_handlers).run();
}

}  // namespace tapegrad::importer::onnx
