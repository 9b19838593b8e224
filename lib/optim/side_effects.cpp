#include "optim/side_effects.hpp"

#include <atomic>
#include <mutex>

#include <tapegrad/dispatch/operand.hpp>

#include "core/finally.hpp"
#include "dispatch/interceptor.hpp"
#include "optim/snapshot.hpp"

namespace tapegrad::detail {

class SideEffects::Reads final : public Interceptor {
 public:
  explicit Reads(SideEffects& effects) : effects_(effects) {}

  Reading read(const Variable& variable) override {
    const Tensor value = snapshot_of(variable);
    const std::scoped_lock lock(mutex_);
    const Change& first = effects_.changes_.try_emplace(&state_of(variable), Change{variable, value, {}}).first->second;
    if (!is_same_snapshot(first.before, value)) effects_.reads_its_updates_ = true;
    return Interceptor::read(variable);
  }

  bool allows_updates() const override {
    updated = true;
    return Interceptor::allows_updates();
  }

  mutable std::atomic<bool> updated = false;

 private:
  SideEffects& effects_;
  std::mutex mutex_;
};

class SideEffects::Replay final : public Interceptor {
 public:
  explicit Replay(const SideEffects& effects) : changes_(effects.changes_) {}

  Reading read(const Variable& variable) override {
    Reading reading = Interceptor::read(variable);
    const auto found = changes_.find(&state_of(variable));
    if (found != changes_.end() && !reading.substituted()) reading.value = alias(found->second.before);
    return reading;
  }

  bool allows_updates() const override { return false; }

 private:
  const Changes& changes_;
};

void SideEffects::call_first(const std::function<void()>& function) {
  Reads reads(*this);
  function();
  // The function updated nothing, so any change was made by another thread.
  if (!reads.updated) return changes_.clear();
  for (auto& [state, change] : changes_) {
    change.after = snapshot_of(change.variable);
    const bool is_local = VariableAccess::owner(change.variable).use_count() == 1;
    if (is_local) reads_its_updates_ = true;
  }
  std::erase_if(changes_, [](const auto& entry) { return is_same_snapshot(entry.second.before, entry.second.after); });
}

void SideEffects::call_again(const std::function<void()>& function) const {
  if (!reads_its_updates_) {
    const Replay replay(*this);
    return function();
  }
  // The function needs its updates to take effect, as one with an optimizer of its own does. So we reset the variables
  // before the call and restore them after it, instead of suppressing the updates.
  for (const auto& [state, change] : changes_) change.variable.assign(change.before);
  const Finally undo([&] {
    for (const auto& [state, change] : changes_) change.variable.assign(change.after);
  });
  function();
}

}  // namespace tapegrad::detail
