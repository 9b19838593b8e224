#pragma once

#include <mutex>

#include "core/block.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad::detail {

/// The variable's own value, whatever a `Substitute` would give, and unseen by tapes.
inline Tensor snapshot_of(const Variable& variable) {
  VariableState& state = state_of(variable);
  const std::scoped_lock lock(state.mutex);
  return alias(state.value);
}

/// No update writes to memory that a snapshot still sees, so two of one variable are equal if they are at one address.
inline bool is_same_snapshot(const Tensor& a, const Tensor& b) { return a.size() == 0 || data_of(a) == data_of(b); }

}  // namespace tapegrad::detail
