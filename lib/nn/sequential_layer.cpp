#include "nn/sequential_layer.hpp"

#include <algorithm>

#include "core/finally.hpp"
#include "core/handle_watch.hpp"
#include "dispatch/interceptor.hpp"
#include "nn/member_visitor.hpp"

namespace tapegrad::detail {
namespace {

constinit thread_local bool training_without_mode = false;

}  // namespace

// Collects the handles that one call uses and that the layer has not seen before.
class SequentialLayer::Uses final : public Interceptor {
 public:
  explicit Uses(SequentialLayer& layer) : layer_(layer) {}

  Reading read(const Variable& variable) override {
    note(variable);
    return Interceptor::read(variable);
  }

  std::vector<WeakHandle> unknown;

 private:
  void note(const auto& handle) {
    const std::scoped_lock lock(layer_.mutex_);
    if (!layer_.is_known(identity_of(handle))) unknown.emplace_back(handle);
  }

  void note_draw(const random::Generator& generator) {
    if (identity_of(generator) != identity_of(random::default_generator())) return note(generator);
    layer_.has_drawn_from_default_generator_ = true;
  }

  SequentialLayer& layer_;
  const HandleWatch<random::Generator> draws_{[this](const random::Generator& generator) { note_draw(generator); }};
};

SequentialLayer::SequentialLayer(std::unique_ptr<AnyLayer> layer) : layer_(std::move(layer)) {
  std::vector<WeakHandle> held;
  find_copied_handles([&] { delete layer_->copy(); }, [&](const WeakHandle& handle) { held.push_back(handle); });
  learn(std::move(held));
}

SequentialLayer::SequentialLayer(const SequentialLayer& other) : layer_(other.layer_->copy()) {
  const std::scoped_lock lock(other.mutex_);
  unlisted_ = other.unlisted_;
}

Tensor SequentialLayer::call(Tensor x, nn::Mode mode) {
  const bool outside = training_without_mode;
  const Finally leave([outside] { training_without_mode = outside; });
  if (mode == nn::training) training_without_mode = !layer_->takes_mode();
  Uses uses(*this);
  Tensor y = layer_->call(std::move(x), mode);
  if (!uses.unknown.empty()) learn(std::move(uses.unknown));
  return y;
}

std::vector<WeakHandle> SequentialLayer::unlisted_handles() const {
  const std::scoped_lock lock(mutex_);
  std::vector<WeakHandle> alive;
  for (const auto& [identity, handle] : unlisted_) {
    if (!handle.expired()) alive.push_back(handle);
  }
  return alive;
}

void SequentialLayer::keep(std::shared_ptr<const Roster> roster) {
  const std::scoped_lock lock(mutex_);
  rosters_[roster->op()].swap(roster);
}

bool SequentialLayer::is_training_without_mode() { return training_without_mode; }

bool SequentialLayer::is_known(const void* identity) const {
  return std::ranges::binary_search(members_, identity) || unlisted_.contains(identity);
}

void SequentialLayer::learn(std::vector<WeakHandle> handles) {
  std::vector<const void*> members = member_identities(*layer_);
  const std::scoped_lock lock(mutex_);
  members_ = std::move(members);
  std::erase_if(unlisted_, [](const auto& entry) { return entry.second.expired(); });
  for (WeakHandle& handle : handles) {
    if (handle.expired() || is_known(handle.identity())) continue;
    for (const auto& [op, roster] : rosters_) {
      if (roster->misses(handle)) roster->refuse("the layer", handle);
    }
    unlisted_.emplace(handle.identity(), std::move(handle));
  }
}

}  // namespace tapegrad::detail
