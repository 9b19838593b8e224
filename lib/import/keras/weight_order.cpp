#include "import/keras/weight_order.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>
#include <unordered_set>

namespace tapegrad::importer::keras {
namespace {

// The lists that a Keras layer has as properties. A weight that is met again is left out.
class Listing {
 public:
  using Owners = std::set<const WeightOwner*>;

  explicit Listing(Owners also_frozen = {}) : also_frozen_(std::move(also_frozen)) {}

  std::vector<OwnedWeight> take() { return std::move(list_); }

  // Keras 3's `weights`, of which its other lists are parts. With `only_trainable`, each layer's own flag counts.
  Listing& as_made(const WeightOwner& owner, bool only_trainable = false) {
    if (!is_new(owner, only_trainable ? List::made_trainable : List::made)) return *this;
    if (!only_trainable || owner.trainable) add_own(owner, true);
    if (!only_trainable) add_own(owner, false);
    for (const auto& child : owner.children) as_made(*child, only_trainable);
    return *this;
  }

  // These three are Keras 2's.
  Listing& trainable(const WeightOwner& owner) {
    if (is_frozen(owner) || !is_new(owner, List::trainable)) return *this;
    add_own(owner, true);
    for (const auto& child : owner.children) trainable(*child);
    return *this;
  }

  Listing& non_trainable(const WeightOwner& owner) {
    if (!is_new(owner, List::non_trainable)) return *this;
    if (is_frozen(owner)) add_own(owner, true);
    add_own(owner, false);
    for (const auto& child : owner.children) {
      if (is_frozen(owner)) owner.is_model ? trainable(*child) : weights(*child);
    }
    for (const auto& child : owner.children) {
      if (!is_frozen(owner) || owner.is_model) non_trainable(*child);
    }
    return *this;
  }

  Listing& weights(const WeightOwner& owner) {
    if (!is_new(owner, List::weights)) return *this;
    if (!owner.is_model) return trainable(owner).non_trainable(owner);
    for (const auto& child : owner.children) weights(*child);
    return *this;
  }

 private:
  enum class List : std::uint8_t { made, made_trainable, trainable, non_trainable, weights };

  bool is_frozen(const WeightOwner& owner) const { return !owner.trainable || also_frozen_.contains(&owner); }
  bool is_new(const WeightOwner& owner, List list) { return visits_.emplace(&owner, list).second; }

  void add_own(const WeightOwner& owner, bool trainable) {
    if (owner.takes_any) return;
    for (const WeightOwner::Declared& declared : owner.declared) {
      if (declared.trainable == trainable && seen_.insert(&declared).second) list_.push_back({&owner, &declared});
    }
  }

  Owners also_frozen_;
  std::vector<OwnedWeight> list_;
  std::set<std::pair<const WeightOwner*, List>> visits_;
  std::unordered_set<const WeightOwner::Declared*> seen_;
};

// TensorFlow puts a number after a name that is taken, so one that only starts alike counts for something.
std::size_t agreements(const std::vector<OwnedWeight>& order, const std::vector<std::string>& names) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < std::min(order.size(), names.size()); ++i) {
    const std::string& layer = order[i].owner->layer_name;
    count += last_part(names[i]).starts_with(order[i].declared->name);
    count += is_named_for(names[i], layer) ? 2 : names[i].starts_with(layer + '_');
  }
  return count;
}

// Early configs do not say that a nested model is frozen, but the names show it. They are seldom more than a few.
std::vector<OwnedWeight> in_order_of_keras2(const WeightOwner& layer, const std::vector<std::string>& names) {
  constexpr std::size_t most_tried = 64;
  Listing::Owners frozen;
  const auto order = [&] { return Listing(frozen).trainable(layer).non_trainable(layer).take(); };
  std::size_t best = agreements(order(), names);
  std::vector<const WeightOwner*> models = owners_in(layer);
  std::erase_if(models, [&](const WeightOwner* owner) { return !owner->is_model || owner == &layer; });
  for (const WeightOwner* model : std::span(models).first(std::min(models.size(), most_tried))) {
    frozen.insert(model);
    const std::size_t count = agreements(order(), names);
    if (count <= best) frozen.erase(model);
    best = std::max(best, count);
  }
  return order();
}

}  // namespace

std::vector<OwnedWeight> in_stored_order(const WeightOwner& layer, const std::vector<std::string>& names,
                                         const Writer& writer) {
  std::array orders{in_order_of_keras2(layer, names), Listing().as_made(layer, true).as_made(layer).take(),
                    Listing().weights(layer).take(), Listing().as_made(layer).take()};
  if (writer.is_keras3()) std::swap(orders[0], orders[layer.trainable ? 1 : 3]);
  return std::move(*std::ranges::max_element(orders, {}, [&](const auto& order) { return agreements(order, names); }));
}

std::string_view last_part(std::string_view stored_name) {
  stored_name.remove_prefix(stored_name.rfind('/') + 1);
  return stored_name.substr(0, stored_name.find(':'));
}

bool is_named_for(std::string_view stored_name, const std::string& layer_name) {
  const std::string scope = '/' + layer_name + '/';
  return stored_name.starts_with(std::string_view(scope).substr(1)) ||
         stored_name.find(scope) != std::string_view::npos;
}

}  // namespace tapegrad::importer::keras
