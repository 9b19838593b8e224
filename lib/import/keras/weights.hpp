// Matching the weights that layers declare with those that a file stores.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/import/model.hpp>

#include "import/files/hdf5.hpp"
#include "import/keras/layer.hpp"

namespace tapegrad::importer::keras {

/// A model, a layer or a part of one, as far as its weights go.
struct WeightOwner {
  struct Declared {
    Weight weight;
    std::string name;
    PartialShape shape;
    bool trainable = true;
  };

  /// What the names of its variables start with, such as "encoder/lstm/cell/".
  std::string prefix;
  /// That of its layer in the config.
  std::string layer_name;
  /// Its group in an archive, with a slash at the end.
  std::string path;
  bool is_model = false;
  /// Its layer's own flag, and whether that of any layer around it is off too.
  bool trainable = true;
  bool is_frozen = false;
  /// Whether its weights are whichever the file has, since its class is not known or not supported.
  bool takes_any = false;
  std::vector<Declared> declared;
  std::vector<Weight> states;
  std::vector<std::shared_ptr<WeightOwner>> children;
};

/// `root` and all within it, each once, in the order in which Keras walks them.
template <class Owner>
std::vector<Owner*> owners_in(Owner& root) {
  std::vector<Owner*> all;
  std::set<const WeightOwner*> seen;
  for (std::vector pending{&root}; !pending.empty();) {
    Owner* owner = pending.back();
    pending.pop_back();
    if (!seen.insert(owner).second) continue;
    all.push_back(owner);
    for (auto child = owner->children.rbegin(); child != owner->children.rend(); ++child)
      pending.push_back(child->get());
  }
  return all;
}

/// Its weights and states and those of its children, sorted, each once.
std::vector<std::size_t> indices_in(const WeightOwner& owner);

/// The weights of one model, by `Weight::index`.
class WeightTable {
 public:
  WeightTable(const Hdf5Objects& stored, const Writer& writer) : stored_(stored), writer_(writer) {}

  Weight declare(WeightOwner& owner, std::string name, const PartialShape& shape, bool trainable);
  Weight add_state(WeightOwner& owner, std::string_view name, const Tensor& value);

  /// Whether an archive has anything in the group at `path`, which ends with a slash.
  bool has_group(const std::string& path) const;
  /// The group of the first of `attributes` that the archive has in `owner`.
  std::string path_of(const WeightOwner& owner, std::string_view attributes) const;
  /// The names of the groups in the one at `path`.
  std::vector<std::string> groups_in(const std::string& path) const;

  /// Gives every weight of `model` its value.
  void bind(WeightOwner& model);

  /// Empty where the layer that declared it turned out to be unsupported.
  const std::vector<std::optional<Variable>>& variables() const { return variables_; }

 private:
  struct Stored {
    std::string name;
    Tensor values;
  };

  void bind_by_path(WeightOwner& owner);
  void bind_by_layer(WeightOwner& model);
  void bind_in_order(WeightOwner& layer, std::vector<Stored> stored);
  void adopt(WeightOwner& owner, const std::string& name, const Tensor& values);
  void set(const WeightOwner& owner, const WeightOwner::Declared& declared, const Tensor& values);
  std::string unique(const std::string& name);

  const Hdf5Objects& stored_;
  const Writer& writer_;
  std::vector<std::optional<Variable>> variables_;
  std::map<std::string, std::size_t> uses_of_names_;
};

}  // namespace tapegrad::importer::keras
