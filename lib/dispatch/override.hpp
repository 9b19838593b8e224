#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include <tapegrad/dispatch/op_registry.hpp>

#include "dispatch/thread_state.hpp"

namespace tapegrad::detail {

/// What is recorded in place of an op whose gradient is overridden. Its attributes are a shared pointer to this.
struct Override {
  Override(const OpDefinition& recorded, GradientOverride::PerOutput rule)
      : definition(recorded), replacement(std::move(rule)) {}

  OpDefinition definition;
  GradientOverride::PerOutput replacement;
  /// Set by the end of its `GradientOverride`, on whichever thread. Saved settings still apply it.
  mutable std::atomic<bool> ended = false;
};

/// The reverse rule of an `Override`'s definition.
void run_replacement(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients);

/// Adds to this thread's overrides.
void add_overrides(const Overrides& added);
/// Removes this thread's own that have ended, and those that `restored_by` added.
void remove_overrides(const void* restored_by = nullptr) noexcept;

/// Those that apply now, from the oldest.
std::span<const ActiveOverride> visible_overrides();
/// The latest of those for `op`, or null.
std::shared_ptr<const Override> find_override(std::string_view op);

/// Hides this thread's overrides while it lives, from ops that the library runs for ends of its own.
class NoOverrides {
 public:
  NoOverrides() : hidden_(std::exchange(thread_state.overrides, nullptr)) {}
  NoOverrides(const NoOverrides&) = delete;
  NoOverrides& operator=(const NoOverrides&) = delete;
  ~NoOverrides() { thread_state.overrides = hidden_; }

 private:
  Overrides* hidden_;
};

}  // namespace tapegrad::detail
