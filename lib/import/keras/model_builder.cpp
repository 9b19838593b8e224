#include "import/keras/model_builder.hpp"

#include <algorithm>
#include <array>
#include <deque>

#include <tapegrad/ops/factories.hpp>

#include "core/fail.hpp"
#include "import/keras/class_names.hpp"
#include "import/keras/custom_layer.hpp"
#include "import/keras/limits.hpp"
#include "import/rethrow.hpp"
#include "import/wording.hpp"

namespace tapegrad::importer::keras {
namespace {

using detail::message;

// An archive names the group of a layer in a list by its class, with a count if it is not the first. Keras 2 leaves out
// those that it has stored elsewhere, and some of its versions skip numbers.
class GroupNames {
 public:
  GroupNames(const WeightTable& weights, const Config& list, std::string container, const Writer& writer)
      : container_(std::move(container)), writer_(writer) {
    for (const std::string& group : weights.groups_in(container_)) {
      const std::size_t end = group.find_last_not_of("0123456789");
      classes_[end < group.size() && group[end] == '_' ? group.substr(0, end) : group].stored.push_back(group);
    }
    for (const Config& entry : list.items()) ++classes_[base_of(entry)].count;
  }

  std::string next(const Config& entry, bool may_be_stored_elsewhere) {
    const std::string base = base_of(entry);
    auto& [stored, count, seen] = classes_[base];
    const std::size_t earlier = seen++;
    if (writer_.is_keras3()) return message(container_, base, earlier == 0 ? "" : message("_", earlier), "/");
    if (stored.empty() || (may_be_stored_elsewhere && stored.size() < count - earlier)) return "//";  // no such group
    const std::string path = message(container_, stored.front(), "/");
    stored.pop_front();
    return path;
  }

 private:
  struct OfOneClass {
    std::deque<std::string> stored;
    std::size_t count = 0;
    std::size_t seen = 0;
  };

  std::string base_of(const Config& entry) const {
    const ClassName name = class_of(entry, writer_);
    return name.is_op ? std::string() : snake_case(name.plain);
  }

  std::string container_;
  const Writer& writer_;
  std::map<std::string, OfOneClass> classes_;
};

bool cannot_matter(std::string_view key) {
  constexpr std::array keys{"name",        "trainable",         "dtype",  "autocast", "seed", "batch_shape",
                            "input_shape", "batch_input_shape", "dynamic"};
  return std::ranges::count(keys, key) != 0 || key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint");
}

void check_all_read(const Config& config) {
  for (const Config* setting : config.unread()) {
    if (!setting->is_null() && !cannot_matter(setting->key()))
      unsupported(message("with the setting \"", setting->key(), "\""));
  }
}

// The standalone Keras 2 casts nothing, and in its configs the dtype is that of the input.
std::optional<DType> computing_dtype(const Config& config, const Writer& writer) {
  const Config& policy = config["dtype"];
  if (policy.is_null() || (!writer.is_keras3() && !writer.is_tf_keras)) return std::nullopt;
  if (policy.is_text() && (policy.text() == "string" || policy.text() == "_infer")) return std::nullopt;
  const DType dtype = policy.dtype();
  return is_floating(dtype) ? std::optional(dtype) : std::nullopt;
}

std::shared_ptr<WeightOwner> add_child(WeightOwner& parent, std::string_view name, std::string path) {
  auto child = std::make_shared<WeightOwner>();
  child->prefix = message(parent.prefix, name, "/");
  child->layer_name = parent.layer_name;
  child->path = std::move(path);
  child->trainable = parent.trainable;
  child->is_frozen = parent.is_frozen;
  return parent.children.emplace_back(std::move(child));
}

// The obstacles of a layer, in the words of one around it.
Traits seen_from_outside(Traits traits, const BuiltLayer& inner) {
  for (std::string* obstacle : {&traits.obstacle, &traits.obstacle_in_training}) {
    if (!obstacle->empty()) *obstacle = message("around ", inner.class_name, " \"", inner.name, "\" ", *obstacle);
  }
  return traits;
}

std::string identity_of(const Config& serialized) {
  return message(serialized["class_name"].text(), " ", name_of(serialized));
}

// Of the first input layer that a config has.
const Config* first_input_shape(const Config& config) {
  if (config.has("batch_shape") || config.has("batch_input_shape")) {
    return &config[config.has("batch_shape") ? "batch_shape" : "batch_input_shape"];
  }
  if (!config.is_list() && !config.has("layers")) return nullptr;
  const std::vector<Config>& layers = layers_in(config).items();
  return layers.empty() ? nullptr : first_input_shape(layers[0]["config"]);
}

}  // namespace

std::shared_ptr<const BuiltLayer> ModelBuilder::build() {
  const ClassName name = class_of(saved_.config, saved_.writer);
  const Config& config = saved_.config["config"];
  if (!name.is_model() || !(config.is_list() || config.has("layers"))) {
    unsupported(message("it is a subclassed model (", name.full,
                        "), whose computation is Python code that the file lacks. ",
                        "Load it in Python with that code, and write a SavedModel: model.export(\"saved_model\")"));
  }
  WeightOwner outside;
  std::shared_ptr<const BuiltLayer> model = build(saved_.config, config, {outside, {}, ""});
  weights_.bind(*model->weights);
  return model;
}

// An archive stores a layer that several models share only where it is first met. HDF5 marks it with an id.
std::shared_ptr<const BuiltLayer> ModelBuilder::built_before(const Config& serialized, const Place& place) const {
  const auto found = with_weights_.find(identity_of(serialized));
  if (found == with_weights_.end()) return nullptr;
  const auto& [earlier, id] = found->second;
  const bool is_same = saved_.writer.is_archive
                           ? !weights_.has_group(place.path)
                           : place.parent.is_model && id >= 0 && id == serialized["shared_object_id"].integer(-1);
  return is_same ? earlier : nullptr;
}

std::shared_ptr<const BuiltLayer> ModelBuilder::build(const Config& serialized, const Config& config,
                                                      const Place& place) {
  // A config that a wrapper has changed is that of another layer.
  const bool is_changed = &config != &serialized["config"];
  std::shared_ptr<const BuiltLayer> shared = is_changed ? nullptr : built_before(serialized, place);
  const std::size_t depth = open_.size() + (shared ? shared->depth : 0);
  if (depth > limits::nesting) throw FileError(message("it is nested past the limit of ", limits::nesting, " levels."));
  for (std::size_t level = 0; level < open_.size(); ++level)
    open_[level]->depth = std::max(open_[level]->depth, depth - level);
  if (shared) {
    place.parent.children.push_back(shared->weights);
    return shared;
  }
  if (++count_ > limits::layers) throw FileError(message("it has more than the limit of ", limits::layers, " layers."));
  const auto built = std::make_shared<BuiltLayer>();
  built->name = name_of(serialized);
  built->class_name = class_of(serialized, saved_.writer).full;
  built->weights = add_child(place.parent, place.attribute.empty() ? built->name : place.attribute, place.path);
  WeightOwner& owner = *built->weights;
  owner.layer_name = built->name;
  if (open_.empty()) owner.prefix.clear();
  open_.push_back(built.get());
  try {
    owner.trainable = !config.is_object() || config["trainable"].flag(true);
    owner.is_frozen = owner.is_frozen || !owner.trainable;
    define(*built, serialized, config);
  } catch (const UnsupportedError& error) {
    if (open_.size() == 1) throw;
    built->traits.obstacle = error.what();
    built->layer = {};
    built->network = nullptr;
    owner = {.prefix = owner.prefix,
             .layer_name = owner.layer_name,
             .path = owner.path,
             .trainable = owner.trainable,
             .is_frozen = owner.is_frozen,
             .takes_any = true,
             .declared = {},
             .states = {},
             .children = {}};
  } catch (...) {
    open_.pop_back();
    if (open_.empty()) throw;
    rethrow_at(message("layer \"", built->name, "\" (", built->class_name, ")"));
  }
  open_.pop_back();

  for (const std::string_view parameter : words_of(built->layer.parameters)) built->parameters.emplace_back(parameter);
  if (built->parameters.empty()) built->parameters = {"inputs"};
  Traits own;
  own.creates_masks = built->layer.masks == Masks::creates;
  own.draws_in_training = built->layer.in_training == InTraining::draws;
  if (built->layer.in_training == InTraining::unsupported) own.obstacle_in_training = "with training=True";
  own.treats_rows_alike = built->layer.treats_rows_alike;
  const std::size_t weight_count = indices_in(owner).size();
  own.size = owner.is_model ? 0 : weight_count;
  built->traits.add(own);
  if (weight_count > 0 || (owner.takes_any && weights_.has_group(owner.path))) {
    with_weights_[identity_of(serialized)] = {built, serialized["shared_object_id"].integer(-1)};
  }
  return built;
}

// A layer's name comes first, since it alone tells one Lambda from another. A handler for Keras's Dense is none for a
// custom class that is called so too.
const OpHandler* ModelBuilder::handler_for(const Config& serialized, const std::string& name) const {
  const ClassName class_name = class_of(serialized, saved_.writer);
  const bool is_built_in = class_name.may_be_built_in && find_layer(class_name.full) != nullptr;
  std::vector keys{class_name.full};
  if (!is_built_in) keys.insert(keys.begin(), name);
  if (!class_name.is_op && find_layer(class_name.plain) == nullptr) keys.push_back(class_name.plain);
  for (const std::string& key : keys) {
    if (const auto found = options_.handlers.find(key); found != options_.handlers.end()) return &found->second;
  }
  return nullptr;
}

void ModelBuilder::define(BuiltLayer& built, const Config& serialized, const Config& config) {
  const ClassName name = class_of(serialized, saved_.writer);
  if (name.is_model()) return define_model(built, serialized);
  if (name.may_be_built_in && name.full == "InputLayer") {
    built.layer = input_layer(config, saved_.writer);
    return;
  }
  const OpHandler* handler = handler_for(serialized, built.name);
  const LayerHandler* own = name.may_be_built_in ? find_layer(name.full) : nullptr;
  if (handler == nullptr && own == nullptr) {
    unsupported(name.full == "Lambda"   ? "with Python code, which is never run"
                : !name.may_be_built_in ? "as a custom layer"
                                        : "as a custom or unknown layer");
  }
  if (!name.is_op) built.dtype = computing_dtype(config, saved_.writer);
  built.casts_every_argument = saved_.writer.is_keras3();
  if (handler != nullptr) {
    built.layer = handled_layer(*handler, config, built.name, built.weights);
    built.weights->takes_any = built.takes_any_argument = built.traits.runs_handler = true;
  } else {
    LayerBuilder builder(*this, *built.weights, built.class_name, config);
    built.layer = own->build(builder);
    check_all_read(config);
  }
  built.layer.autocasts = built.layer.autocasts && config["autocast"].flag(true);
}

void ModelBuilder::define_model(BuiltLayer& built, const Config& serialized) {
  const Config& config = serialized["config"];
  if (!config.is_list() && !config.has("layers")) unsupported("as a subclassed model");
  built.weights->is_model = true;
  const BuiltLayers layers =
      build_each(layers_in(config), *built.weights, "layers _layer_checkpoint_dependencies _self_tracked_trackables");
  const auto network = std::make_shared<const Network>(connect(serialized, layers, saved_.writer));
  for (const std::size_t index : network->order) {
    built.traits.add(seen_from_outside(network->steps[index].traits(), *network->steps[index].layer));
  }
  built.network = network;
  built.layer = {.forward = [network](const Call& call) { return run_network(*network, call); },
                 .masks = Masks::computes,
                 .parameters = "inputs training mask"};
}

BuiltLayers ModelBuilder::build_each(const Config& list, WeightOwner& parent, std::string_view attributes) {
  if (!list.is_list()) list.refuse("a list of layers");
  GroupNames groups(weights_, list, weights_.path_of(parent, attributes), saved_.writer);
  BuiltLayers layers;
  for (const Config& entry : list.items()) {
    const std::string path = groups.next(entry, with_weights_.contains(identity_of(entry)));
    layers.push_back(build(entry, entry["config"], {parent, {}, path}));
  }
  return layers;
}

InnerLayer ModelBuilder::within_wrapper(std::shared_ptr<const BuiltLayer> inner) {
  open_.back()->traits.add(seen_from_outside(inner->traits, *inner));
  return InnerLayer(std::move(inner));
}

Weight WeightBuilder::weight(std::string_view name, const PartialShape& shape, bool trainable) {
  return model_.weights_.declare(owner_, std::string(name), shape, trainable);
}

WeightBuilder WeightBuilder::part(std::string_view attributes) {
  return {model_, *add_child(owner_, words_of(attributes).at(0), model_.weights_.path_of(owner_, attributes))};
}

const Writer& LayerBuilder::writer() const { return model_.saved_.writer; }

bool LayerBuilder::uses_float64() const { return model_.options_.use_float64; }

void LayerBuilder::ignore(std::string_view keys) const {
  for (const std::string_view key : words_of(keys)) config_[key];
}

void LayerBuilder::ignore_weights() { owner_.takes_any = true; }

InnerLayer LayerBuilder::layer(const Config& serialized, std::string_view attributes) {
  return layer(serialized, attributes, "{}");
}

InnerLayer LayerBuilder::layer(const Config& serialized, std::string_view attributes, std::string_view changes) {
  const Config changed = Config::parse(changes);
  const ModelBuilder::Place place{owner_, words_of(attributes).at(0), model_.weights_.path_of(owner_, attributes)};
  if (changed.items().empty()) return model_.within_wrapper(model_.build(serialized, serialized["config"], place));
  return model_.within_wrapper(model_.build(serialized, serialized["config"].with(changed), place));
}

std::vector<InnerLayer> LayerBuilder::layers(const Config& list, std::string_view attributes) {
  std::vector<InnerLayer> inner;
  for (auto& built : model_.build_each(list, owner_, attributes))
    inner.push_back(model_.within_wrapper(std::move(built)));
  return inner;
}

Weight LayerBuilder::state(std::string_view name, const Shape& shape) {
  BuiltLayer& built = *model_.open_.back();
  built.traits.writes = true;
  return model_.weights_.add_state(owner_, name, zeros(shape, built.dtype.value_or(float32)));
}

std::int64_t LayerBuilder::batch_size() const {
  const Config* shape = first_input_shape(model_.saved_.config["config"]);
  return shape == nullptr || shape->items().empty() ? -1 : shape->items()[0].integer(-1);
}

std::optional<std::string> LayerBuilder::asset(std::string_view file) const {
  return model_.saved_.asset ? model_.saved_.asset(message(owner_.path, file)) : std::nullopt;
}

OpHandler LayerBuilder::handler(const std::string& name) {
  const auto found = model_.options_.handlers.find(name);
  if (found == model_.options_.handlers.end()) return nullptr;
  model_.open_.back()->traits.runs_handler = true;
  return found->second;
}

}  // namespace tapegrad::importer::keras
