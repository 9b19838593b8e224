#include "import/keras/custom_layer.hpp"

#include <algorithm>

#include "import/graph/graph.hpp"
#include "import/keras/arguments.hpp"
#include "import/keras/weights.hpp"

namespace tapegrad::importer::keras {
namespace {

using Kind = Argument::Kind;

template <class Element>
std::vector<Element> elements_of(const Argument& list, Element Argument::* member) {
  std::vector<Element> elements;
  elements.reserve(list.items.size());
  for (const Argument& item : list.items) elements.push_back(item.*member);
  return elements;
}

// Absent unless it is a number, a string or a flat list of either.
std::optional<detail::Attribute> attribute_of(const Argument& value) {
  if (value.kind == Kind::flag) return value.flag();
  if (value.kind == Kind::integer) return value.whole;
  if (value.kind == Kind::real) return value.number;
  if (value.kind == Kind::text) return value.string;
  if (!value.is_list()) return std::nullopt;
  const auto all_are = [&](Kind kind) {
    return std::ranges::count(value.items, kind, &Argument::kind) == std::ssize(value.items);
  };
  if (value.items.empty()) return std::monostate();
  if (all_are(Kind::integer)) return elements_of(value, &Argument::whole);
  if (all_are(Kind::text)) return elements_of(value, &Argument::string);
  if (std::ranges::all_of(value.items, &Argument::is_number)) return elements_of(value, &Argument::number);
  return std::nullopt;
}

OpAttributes attributes_of(const Config& config) {
  OpAttributes attributes;
  auto& values = detail::AttributesAccess::values(attributes);
  for (const Config& setting : config.items()) {
    if (setting.is_null()) continue;
    const bool is_array = setting.has("class_name") && setting["class_name"].is_text() &&
                          (setting["class_name"].text() == "__tensor__" || setting["class_name"].text() == "__numpy__");
    std::optional<detail::Attribute> value;
    if (is_array) value = setting.tensor();
    if (!setting.is_object()) value = attribute_of(constant_argument(setting));
    values[setting.key()] = value ? *std::move(value) : setting.json();
  }
  return attributes;
}

}  // namespace

Layer handled_layer(OpHandler handler, const Config& config, const std::string& name,
                    std::shared_ptr<const WeightOwner> owner) {
  const auto forward = [handler = std::move(handler), settings = attributes_of(config), name,
                        owner = std::move(owner)](const Call& call) -> Outputs {
    OpAttributes attributes = settings;
    auto& values = detail::AttributesAccess::values(attributes);
    values["name"] = name;
    values["training"] = call.training();
    std::vector<Tensor> inputs;
    for (const Argument& argument : call.arguments()) {
      if (argument.key == "mask") continue;
      for (const Masked& each : argument.flattened()) inputs.push_back(each.value);
      if (std::optional<detail::Attribute> constant = attribute_of(argument))
        values[argument.key] = *std::move(constant);
    }
    std::vector<std::string> weight_names;
    for (const WeightOwner::Declared& declared : owner->declared) {
      inputs.push_back(call[declared.weight]);
      weight_names.push_back(declared.name);
    }
    values["weight_names"] = std::move(weight_names);
    const Tensor mask = call.mask();
    values["has_mask"] = mask.defined();
    if (mask.defined()) inputs.push_back(mask);

    Outputs outputs = handler(inputs, attributes);
    if (outputs.size() > 1 && outputs.back().value.defined() && outputs.back().value.dtype() == boolean) {
      for (Masked& output : outputs) output.mask = outputs.back().value;
      outputs.pop_back();
    }
    return outputs;
  };
  return {.forward = forward, .masks = Masks::creates, .treats_rows_alike = false};
}

}  // namespace tapegrad::importer::keras
