#include "import/keras/weights.hpp"

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "import/graph/partial_shape.hpp"
#include "import/keras/limits.hpp"
#include "import/keras/weight_order.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;

// A list that is too long for one attribute is spread over "name0", "name1" and so on.
std::vector<std::string> listed_in(const Hdf5Objects& stored, const std::string& path, const std::string& name) {
  std::vector<std::string> list;
  const auto group = stored.find(path);
  if (group == stored.end()) return list;
  const auto& attributes = group->second.attributes;
  if (const auto whole = attributes.find(name); whole != attributes.end()) return whole->second;
  for (std::size_t place = 0; attributes.contains(message(name, place)); ++place) {
    const std::vector<std::string>& part = attributes.at(message(name, place));
    list.insert(list.end(), part.begin(), part.end());
  }
  return list;
}

// The state of a random generator matters only to training.
bool is_seed(std::string_view stored_name) {
  return last_part(stored_name) == "StateVar" || stored_name.find("seed_generator") != std::string_view::npos ||
         stored_name.find("_random_generator") != std::string_view::npos;
}

// It sorts "dense_2" before "dense_10".
bool comes_before(std::string_view a, std::string_view b) {
  const auto [in_a, in_b] = std::ranges::mismatch(a, b);
  const auto digits = [](auto from, auto end) {
    return std::find_if(from, end, [](char c) { return c < '0' || c > '9'; }) - from;
  };
  const auto from_a = digits(in_a, a.end()), from_b = digits(in_b, b.end());
  return from_a != from_b ? from_a < from_b : a < b;
}

[[noreturn]] void refuse_count(const WeightOwner& owner, std::size_t declared, std::size_t stored) {
  throw FileError(message("layer \"", owner.layer_name, "\" has ", counted(declared, "weight"),
                          " by its config, but the ", "file stores ", stored,
                          ". The file is damaged, or the layer is a custom one with the name ",
                          "of one of Keras's, and needs a handler."));
}

}  // namespace

std::vector<std::size_t> indices_in(const WeightOwner& owner) {
  std::vector<std::size_t> indices;
  for (const WeightOwner* each : owners_in(owner)) {
    for (const WeightOwner::Declared& declared : each->declared) indices.push_back(declared.weight.index);
    for (const Weight state : each->states) indices.push_back(state.index);
  }
  std::ranges::sort(indices);
  return indices;
}

Weight WeightTable::declare(WeightOwner& owner, std::string name, const PartialShape& shape, bool trainable) {
  if (variables_.size() >= limits::layers)
    throw FileError(message("it has more than the limit of ", limits::layers, " weights."));
  variables_.emplace_back();
  return owner.declared.emplace_back(WeightOwner::Declared{{variables_.size() - 1}, std::move(name), shape, trainable})
      .weight;
}

Weight WeightTable::add_state(WeightOwner& owner, std::string_view name, const Tensor& value) {
  variables_.emplace_back(Variable(value, {false, unique(message(owner.prefix, name))}));
  return owner.states.emplace_back(Weight{variables_.size() - 1});
}

std::string WeightTable::unique(const std::string& name) {
  const std::size_t earlier = uses_of_names_[name]++;
  return earlier == 0 ? name : unique(message(name, "_", earlier));
}

bool WeightTable::has_group(const std::string& path) const {
  const auto first = stored_.lower_bound(path);
  return first != stored_.end() && first->first.starts_with(path);
}

std::string WeightTable::path_of(const WeightOwner& owner, std::string_view attributes) const {
  std::string path;
  for (const std::string_view attribute : words_of(attributes)) {
    path = message(owner.path, attribute, "/");
    if (has_group(path)) break;
  }
  return path;
}

std::vector<std::string> WeightTable::groups_in(const std::string& path) const {
  std::set<std::string> names;
  for (auto at = stored_.lower_bound(path); at != stored_.end() && at->first.starts_with(path); ++at) {
    names.insert(at->first.substr(path.size(), at->first.find('/', path.size()) - path.size()));
  }
  std::vector<std::string> sorted(names.begin(), names.end());
  std::ranges::sort(sorted, comes_before);
  return sorted;
}

void WeightTable::set(const WeightOwner& owner, const WeightOwner::Declared& declared, const Tensor& values) {
  const std::string name = owner.prefix + declared.name;
  if (!values.defined()) throw FileError(message("the weight \"", name, "\" is missing, or does not hold numbers."));
  if (!fits(values.shape(), declared.shape)) {
    throw FileError(message("the weight \"", name, "\" must have the shape ", shape_text(declared.shape),
                            " by its layer's config, but the file stores ", values, "."));
  }
  std::optional<Variable>& variable = variables_[declared.weight.index];
  if (variable) return;  // a shared layer is stored with each model that has it
  variable = Variable(values, {declared.trainable && is_floating(values.dtype()), unique(name)});
  if (owner.is_frozen) variable->freeze();
}

// The file does not say which of them are trained, but Keras's own names for statistics do.
void WeightTable::adopt(WeightOwner& owner, const std::string& name, const Tensor& values) {
  if (!values.defined()) return;
  declare(owner, name, std::nullopt, !last_part(name).starts_with("moving_"));
  set(owner, owner.declared.back(), values);
}

void WeightTable::bind(WeightOwner& model) {
  if (!writer_.is_archive) return bind_by_layer(model);
  for (WeightOwner* owner : owners_in(model)) bind_by_path(*owner);
}

void WeightTable::bind_by_path(WeightOwner& owner) {
  if (owner.is_model) return;
  const std::string group = owner.takes_any ? owner.path : owner.path + "vars/";
  std::vector<std::string> names;
  for (auto at = stored_.lower_bound(group); at != stored_.end() && at->first.starts_with(group); ++at) {
    if (at->second.is_dataset && !is_seed(at->first)) names.push_back(at->first.substr(group.size()));
  }
  if (owner.takes_any) {
    const auto others =
        std::ranges::partition(names, [](const std::string& name) { return name.starts_with("vars/"); });
    std::sort(names.begin(), others.begin(), comes_before);
    std::ranges::sort(others, comes_before);
    for (const std::string& name : names) adopt(owner, name, stored_.at(group + name).values);
    return;
  }
  if (names.size() != owner.declared.size()) refuse_count(owner, owner.declared.size(), names.size());
  std::size_t place = 0;
  for (const bool trainable : {true, false}) {
    for (const WeightOwner::Declared& declared : owner.declared) {
      if (declared.trainable != trainable) continue;
      const auto found = stored_.find(message(group, place++));
      set(owner, declared, found == stored_.end() ? Tensor() : found->second.values);
    }
  }
}

void WeightTable::bind_by_layer(WeightOwner& model) {
  const auto stored_for = [&](const std::string& layer) {
    const std::string group = "model_weights/" + layer;
    std::vector<Stored> list;
    for (const std::string& name : listed_in(stored_, group, "weight_names")) {
      const auto found = stored_.find(message(group, "/", name));
      if (!is_seed(name)) list.push_back({name, found == stored_.end() ? Tensor() : found->second.values});
    }
    return list;
  };
  std::set<std::string> bound;
  for (const auto& layer : model.children) {
    bound.insert(layer->layer_name);
    bind_in_order(*layer, stored_for(layer->layer_name));
  }
  for (const std::string& layer : listed_in(stored_, "model_weights", "layer_names")) {
    if (!bound.insert(layer).second || stored_for(layer).empty()) continue;
    throw FileError(message("it stores weights for a layer \"", layer, "\", which its config lacks."));
  }
}

void WeightTable::bind_in_order(WeightOwner& layer, std::vector<Stored> stored) {
  // Only their names can tell the weights of a layer that declares none, unless there are no others.
  std::vector<WeightOwner*> unknown = owners_in(layer);
  std::erase_if(unknown, [](const WeightOwner* owner) { return !owner->takes_any; });
  const bool has_no_others = unknown.size() == 1 && in_stored_order(layer, {}, writer_).empty();
  for (WeightOwner* owner : unknown) {
    const bool is_bound = !owner->declared.empty();
    std::erase_if(stored, [&](const Stored& weight) {
      if (!has_no_others && !is_named_for(weight.name, owner->layer_name)) return false;
      const std::string scope = owner->layer_name + '/';
      const std::size_t start = weight.name.find(scope);
      const std::string name = weight.name.substr(start == std::string::npos ? 0 : start + scope.size());
      if (!is_bound) adopt(*owner, name.substr(0, name.rfind(':')), weight.values);
      return true;
    });
  }
  std::vector<std::string> names;
  names.reserve(stored.size());
  for (const Stored& weight : stored) names.push_back(weight.name);
  const std::vector<OwnedWeight> order = in_stored_order(layer, names, writer_);
  if (order.size() != stored.size() && !unknown.empty()) {
    unsupported(message("layer \"", unknown[0]->layer_name,
                        "\" is a custom or unsupported one, whose weights the file ",
                        "does not tell from the others in \"", layer.layer_name, "\". Save the model as .keras."));
  }
  if (order.size() != stored.size()) refuse_count(layer, order.size(), stored.size());
  for (std::size_t i = 0; i < order.size(); ++i) set(*order[i].owner, *order[i].declared, stored[i].values);
}

}  // namespace tapegrad::importer::keras
