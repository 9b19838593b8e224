#include "fuzz/saved_model_seeds.hpp"

#include <set>

#include <nlohmann/json.hpp>

#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/view.hpp>

#include "fuzz/target.hpp"
#include "fuzz/trial.hpp"
#include "import/tensorflow/wire.hpp"

namespace tapegrad::fuzz {
namespace {

namespace fs = std::filesystem;
using Names = std::set<std::string>;

// The fields of a MetaGraphDef, a GraphDef, a FunctionDef, a NodeDef and a map's entry.
enum : std::uint8_t { meta_graph = 2, graph = 2, saver = 3, collection = 4, signature = 5, objects = 7 };
enum : std::uint8_t { node = 1, library = 2, function = 1, registered_gradient = 3 };
enum : std::uint8_t { header = 1, parameter = 2, result = 3, body = 3, returned = 4 };
enum : std::uint8_t { name = 1, op = 2, input = 3, attribute = 5 };
enum : std::uint8_t { key = 1, value = 2, signature_input = 1, signature_output = 2, shape = 3 };

const std::string& name_of(const Field& definition) {
  return (definition.at({name}).kind == Field::Kind::text ? definition.at({name}) : definition.at({header, name}))
      .bytes;
}

// Any text may be the name of a node or a function, as in "^node" and "node:output:0". A node is often named after its
// op, so ops are listed as "op Name".
void add_names(const Field& field, Names& names) {
  const std::string text = field.bytes.substr(field.bytes.starts_with('^') ? 1 : 0);
  if (field.kind == Field::Kind::text) names.insert(text.substr(0, text.find(':')));
  const bool is_node = field.at({attribute}).number != 0 && field.at({op}).kind == Field::Kind::text;
  for (const Field& inner : field.fields) {
    if (is_node && inner.number == op && !inner.bytes.starts_with("__")) {
      names.insert("op " + inner.bytes);
    } else {
      add_names(inner, names);
    }
  }
}

// Those of `definitions` that are named, at first hand or by one another. It adds the names that they use.
std::vector<Field> reached(std::vector<Field*> definitions, Names& names) {
  std::vector<Field> kept;
  for (bool has_grown = true; has_grown;) {
    has_grown = 0 < std::erase_if(definitions, [&](const Field* definition) {
                  if (!names.contains(name_of(*definition))) return false;
                  add_names(kept.emplace_back(*definition), names);
                  return true;
                });
  }
  return kept;
}

Field saved_model_of(std::vector<Field> parts) {
  return message_field(0, {message_field(meta_graph, std::move(parts))});
}

Field graph_of(std::vector<Field> nodes, std::vector<Field> functions) {
  nodes.push_back(message_field(library, std::move(functions)));
  return message_field(graph, std::move(nodes));
}

class StoredModel {
 public:
  explicit StoredModel(const fs::path& folder)
      : folder_(fs::relative(folder, TAPEGRAD_TEST_FOLDER)),
        meta_graph_(parsed(0, bytes_of(folder / "saved_model.pb")).at({meta_graph})) {}

  void add_whole(std::vector<std::string>& seeds) const {
    seeds.push_back(with_variables(trial_of(saved_model_of(meta_graph_.fields))));
  }

  // A signature that is only a call gives a seed for each of its outputs. Any other gives one, with all that it needs.
  void add_example(const std::string& example, const std::vector<Tensor>& inputs, std::vector<std::string>& seeds) {
    Field entry = signature_named(example);
    for (Field* terminal : entry.all({value, signature_input, value})) terminal->erase(shape);
    Names names;
    add_names(entry.at({value}), names);
    const std::vector<Field> nodes = reached(meta_graph_.all({graph, node}), names);
    std::vector<Field> functions = reached(meta_graph_.all({graph, library, function}), names);
    const Field* const called = nodes.size() == inputs.size() + 1 ? innermost(nodes, functions) : nullptr;
    if (called == nullptr || names.contains("_gradient_op_type")) {
      return seeds.push_back(with_variables(trial_of(with_needs(entry, names), inputs)));
    }
    for (const Field& output : called->at({header}).fields) {
      if (output.number == result) seeds.push_back(trial_of(one_output(*called, output, entry), inputs).contents());
    }
  }

 private:
  Field signature_named(std::string_view wanted) {
    for (const Field* entry : meta_graph_.all({signature})) {
      if (entry->at({key}).bytes == wanted) return *entry;
    }
    return {};
  }

  // The function that the signature's wrapper calls.
  static const Field* innermost(const std::vector<Field>& nodes, const std::vector<Field>& functions) {
    const auto callee = [&](const std::vector<Field>& callers) -> const Field* {
      Names names;
      for (const Field& caller : callers) {
        if (caller.at({op}).bytes.ends_with("PartitionedCall")) add_names(caller, names);
      }
      const auto found = std::ranges::find_if(functions, [&](const Field& f) { return names.contains(name_of(f)); });
      return found == functions.end() ? nullptr : &*found;
    };
    const Field* const wrapper = callee(nodes);
    return wrapper == nullptr ? nullptr : callee(wrapper->fields);
  }

  Field one_output(Field called, const Field& output, Field entry) {
    Names names;
    Field cut = message_field(function, {message_field(header, {parsed(name, "f"), output})});
    for (const Field* one : called.all({returned})) {
      if (one->at({key}).bytes == name_of(output)) add_names(cut.fields.emplace_back(*one), names);
    }
    for (Field& needed : reached(called.all({body}), names)) cut.fields.push_back(std::move(needed));
    std::vector<Field> functions = reached(meta_graph_.all({graph, library, function}), names);

    std::vector<Field> nodes;
    Field call = message_field(node, {parsed(name, "y"), parsed(op, "f")});
    for (const Field* one : called.all({header, parameter})) {
      const std::string placeholder = "x" + std::to_string(nodes.size());
      cut.fields[0].fields.push_back(message_field(parameter, {one->at({name}), one->at({3})}));
      nodes.push_back(message_field(node, {parsed(name, placeholder), parsed(op, "Placeholder")}));
      call.fields.push_back(parsed(input, placeholder));
    }
    nodes.push_back(std::move(call));
    functions.push_back(std::move(cut));

    Field& terminals = *entry.all({value})[0];
    terminals.erase(signature_output);
    terminals.erase(3);
    for (Field* one : terminals.all({signature_input}))
      *one->all({value, name})[0] = parsed(name, one->at({key}).bytes + ":0");
    terminals.fields.push_back(message_field(
        signature_output, {parsed(key, "y"), message_field(value, {parsed(name, "y:0"), integer_field(2, 1)})}));
    return saved_model_of({graph_of(std::move(nodes), std::move(functions)), std::move(entry)});
  }

  Field with_needs(const Field& entry, Names names) {
    std::vector<Field> parts{entry};
    const auto keep = [&](const Field& part) {
      if (part.number != 0) add_names(parts.emplace_back(part), names);
    };
    const auto uses = [&](std::string_view start) {
      return std::ranges::any_of(names, [&](const std::string& used) { return used.starts_with(start); });
    };
    const bool has_gradients = uses("_gradient_op_type");
    if (has_gradients) keep(meta_graph_.at({objects}));
    if (uses("op HashTable")) keep(signature_named("__saved_model_init_op"));
    for (const Field* listed : meta_graph_.all({collection})) {
      if (uses("op HashTable") || listed->at({key}).bytes.ends_with("variables")) keep(*listed);
    }
    if (uses("op Var") || has_gradients) keep(meta_graph_.at({saver}));
    std::vector<Field> rules;
    for (const Field* rule : meta_graph_.all({graph, library, registered_gradient})) {
      if (names.contains(rule->at({2}).bytes)) add_names(rules.emplace_back(*rule), names);
    }
    std::vector<Field> nodes = reached(meta_graph_.all({graph, node}), names);
    std::vector<Field> functions = reached(meta_graph_.all({graph, library, function}), names);
    functions.insert(functions.end(), rules.begin(), rules.end());
    parts.push_back(graph_of(std::move(nodes), std::move(functions)));
    return saved_model_of(std::move(parts));
  }

  std::string with_variables(Field trial) const {
    trial.fields.push_back(parsed(trial_field::files, folder_));
    return trial.contents();
  }

  std::string folder_;
  Field meta_graph_;
};

// An array of examples.json, which is [dtype, shape, elements].
Tensor decoded(const nlohmann::json& array) {
  const auto lengths = array[1].get<std::vector<std::int64_t>>();
  if (array[0].get<std::string>().find("float") == std::string::npos) {
    return reshape(tensor(array[2].get<std::vector<std::int64_t>>()), lengths);
  }
  std::vector<double> elements;
  elements.reserve(array[2].size());
  for (const auto& one : array[2])
    elements.push_back(one.is_string() ? std::stod(one.get<std::string>()) : one.get<double>());
  return reshape(tensor(elements), lengths);
}

std::vector<Tensor> inputs_of(const nlohmann::json& example) {
  std::vector<Tensor> inputs;
  for (const auto& array : example["inputs"]) inputs.push_back(decoded(array));
  return inputs;
}

bool is_focus(const Field& field) {
  enum : std::uint8_t { op_field = 2, attribute = 5 };
  const std::string& op = field.at({op_field}).bytes;
  return is_trial_setting(field) ||
         (!op.empty() && field.at({attribute}).number != 0 && op != "Identity" && op != "Placeholder");
}

void repair(Field& message) {
  enum : std::uint8_t { dtype = 1, shape = 2, content = 4, dim = 2, size = 1 };
  if (message.at({dtype}).kind != Field::Kind::integer || message.at({content}).number == 0) return;
  std::vector<std::int64_t> lengths;
  for (const Field* axis : message.all({shape, dim})) lengths.push_back(axis->at({size}).integer);
  const auto type = importer::tensorflow::element_type_of(message.at({dtype}).integer);
  if (message.at({shape}).number != 0) fit_elements(*message.all({content})[0], lengths, importer::stored_size(type));
}

}  // namespace

WireMutator::Hints graph_hints() { return {is_focus, repair}; }

std::vector<std::string> frozen_graph_seeds() {
  const fs::path folder = fs::path(TAPEGRAD_TEST_FOLDER) / "import/stored/frozen";
  const nlohmann::json stored = nlohmann::json::parse(bytes_of(folder / "examples.json"));
  std::vector<std::string> seeds;
  for (const auto& example : stored["examples"].items()) {
    const Field graph_def = parsed(0, bytes_of(folder / (example.key() + ".pb")));
    seeds.push_back(trial_of(graph_def, inputs_of(example.value())).contents());
  }
  return seeds;
}

std::vector<std::string> saved_model_seeds() {
  std::vector<std::string> seeds;
  for (const fs::path& list : stored_files("import/stored", "examples.json")) {
    // Keras's layers are large, and made of ops that have seeds of their own.
    if (list.parent_path().filename().native().starts_with("keras")) continue;
    if (!fs::exists(list.parent_path() / "saved_model.pb")) continue;
    StoredModel model(list.parent_path());
    const nlohmann::json stored = nlohmann::json::parse(bytes_of(list));
    for (const auto& example : stored["examples"].items()) {
      model.add_example(example.key(), inputs_of(example.value()), seeds);
    }
  }
  for (const char* const whole : {"custom_gradient", "sliced_variables", "tf1_softmax_regression"}) {
    StoredModel(fs::path(TAPEGRAD_TEST_FOLDER) / "reference/models" / whole / "model").add_whole(seeds);
  }
  return seeds;
}

}  // namespace tapegrad::fuzz
