#include "import/keras/arguments.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace tapegrad::importer::keras {
namespace {

using Kind = Argument::Kind;

// Keras 2 writes a constant among the inputs in the form of a reference, with this for the layer.
constexpr std::string_view constant_mark = "_CONSTANT_VALUE";

// [layer, call, output], and perhaps the keywords.
bool is_reference(const Config& value) {
  if (!value.is_list()) return false;
  const std::vector<Config>& items = value.items();
  return (items.size() == 3 || items.size() == 4) && items[0].is_text() && items[1].is_number();
}

Reference reference_of(const Config& value) {
  if (!is_reference(value)) value.refuse("a layer's name, the index of its call and that of its output");
  return {value.items()[0].text(), value.items()[1].integer(), value.items()[2].integer()};
}

// Keras flattens a dictionary in the order of its keys.
std::vector<const Config*> in_order(const Config& nested) {
  std::vector<const Config*> items;
  for (const Config& item : nested.items()) items.push_back(&item);
  if (nested.is_object()) std::ranges::stable_sort(items, {}, &Config::key);
  return items;
}

Argument of_kind(Kind kind) {
  Argument argument;
  argument.kind = kind;
  return argument;
}

class Reader {
 public:
  /// Without `references`, none is looked for.
  Reader(std::vector<Reference>* references, bool is_keras2) : references_(references), is_keras2_(is_keras2) {}

  Argument read(const Config& value) {
    Argument argument = unnamed(value);
    argument.key = value.key();
    return argument;
  }

  // Keras 2's first argument, each of whose tensors has a copy of the keywords.
  Argument inputs(const Config& value, const Config*& keywords) {
    if (!is_reference(value)) {
      Argument nested = of_kind(value.is_object() ? Kind::dictionary : Kind::list);
      for (const Config* item : in_order(value)) {
        nested.items.push_back(inputs(*item, keywords));
        if (value.is_object()) nested.items.back().key = item->key();
      }
      return nested;
    }
    if (value.items().size() == 4) keywords = &value.items()[3];
    return value.items()[0].text() == constant_mark ? unnamed(value.items()[2]) : refer(value);
  }

 private:
  Argument refer(const Config& value) {
    references_->push_back(reference_of(value));
    return placeholder(references_->size() - 1);
  }

  Argument unnamed(const Config& value) {
    if (value.is_null()) return {};
    if (value.kind() == Config::Kind::flag) return Argument::flag_of(value.flag());
    if (value.is_text()) {
      Argument text = of_kind(Kind::text);
      text.string = value.text();
      return text;
    }
    if (value.is_number()) {
      Argument number = of_kind(value.kind() == Config::Kind::real ? Kind::real : Kind::integer);
      number.number = value.real();
      if (number.kind == Kind::integer) number.whole = value.integer();
      return number;
    }
    if (references_ != nullptr && is_keras2_ && is_reference(value)) return refer(value);
    if (value.has("class_name") && value["class_name"].is_text()) return object(value["class_name"].text(), value);
    if (value.items().size() == 3 && value.has("start") && value.has("stop") && value.has("step")) return slice(value);
    Argument nested = of_kind(value.is_object() ? Kind::dictionary : Kind::list);
    for (const Config* item : in_order(value)) nested.items.push_back(value.is_object() ? read(*item) : unnamed(*item));
    return nested;
  }

  Argument slice(const Config& bounds) {
    Argument range = of_kind(Kind::slice);
    range.items = {read(bounds["start"]), read(bounds["stop"]), read(bounds["step"])};
    return range;
  }

  Argument object(const std::string& class_name, const Config& value) {
    const Config& config = value["config"];
    if (class_name == "__keras_tensor__" && references_ != nullptr) return refer(config["keras_history"]);
    if (class_name == "__ellipsis__") return of_kind(Kind::ellipsis);
    if (class_name == "__slice__") return slice(config);
    if (class_name == "__bytes__") return unnamed(config.is_null() ? value["value"] : config["value"]);
    if (class_name == "__tensor__" || class_name == "__numpy__") {
      return constant_argument(config["value"]).as_tensor(config["dtype"].dtype());
    }
    // The call may still be one that no output needs, so it is for the layer to refuse.
    Argument unknown = of_kind(Kind::text);
    unknown.string = class_name;
    return unknown;
  }

  std::vector<Reference>* references_;
  bool is_keras2_;
};

void gather_references(const Config& nested, const std::string& key, std::vector<NamedReference>& all) {
  if (is_reference(nested)) return all.push_back({reference_of(nested), key});
  for (const Config* item : in_order(nested)) gather_references(*item, nested.is_object() ? item->key() : key, all);
}

}  // namespace

Argument placeholder(std::size_t place) {
  Argument argument = of_kind(Kind::tensor);
  argument.whole = static_cast<std::int64_t>(place);
  return argument;
}

std::optional<std::size_t> place_of(const Argument& argument) {
  if (!argument.is_tensor() || argument.masked.value.defined()) return std::nullopt;
  return static_cast<std::size_t>(argument.whole);
}

StoredCall read_call(const Config& node, bool keeps_structure) {
  StoredCall call;
  const bool is_keras2 = !node.has("args") || !node.has("kwargs");
  Reader reader(&call.references, is_keras2);
  const Config* keywords = nullptr;
  if (is_keras2) {
    Argument inputs = reader.inputs(node, keywords);
    const bool is_wrapped = !keeps_structure && inputs.is_list() && inputs.items.size() == 1;
    call.positional.push_back(is_wrapped ? std::move(inputs.items[0]) : std::move(inputs));
  } else {
    for (const Config& value : node["args"].items()) call.positional.push_back(reader.read(value));
    keywords = &node["kwargs"];
  }
  if (keywords == nullptr) return call;
  for (const Config& value : keywords->items()) call.keywords.push_back(reader.read(value));
  return call;
}

std::vector<NamedReference> read_references(const Config& nested) {
  std::vector<NamedReference> all;
  gather_references(nested, "", all);
  if (all.empty()) nested.refuse("a list of tensors");
  return all;
}

Argument constant_argument(const Config& value) { return Reader(nullptr, false).read(value); }

}  // namespace tapegrad::importer::keras
