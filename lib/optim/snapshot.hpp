#pragma once

#include <mutex>

#include "core/block.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad::detail {

/// The variable's own value. This ignores any `Substitute`, and tapes do not record it.
inline Tensor snapshot_of(const Variable& variable) {
  VariableState& state = state_of(variable);
  const std::scoped_lock lock(state.mutex);
  return alias(state.value);
}

/// An update never overwrites memory that a snapshot refers to, so two snapshots of a variable at the same address are
/// equal.
inline bool is_same_snapshot(const Tensor& a, const Tensor& b) { return a.size() == 0 || data_of(a) == data_of(b); }

}  // namespace tapegrad::detail
