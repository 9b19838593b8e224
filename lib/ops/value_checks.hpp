// Two reasons to look at a condition, which differ in what an export makes of them.
#pragma once

#include "core/readout.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {

/// Whether any element is true, for a check that then throws. An export leaves the check out.
inline bool is_violated(const Tensor& broken) {
  const OnlyChecking checking;
  return holds_anywhere(broken);
}

/// Whether any element may be true, for work that could otherwise be skipped. An export always does the work.
inline bool may_hold(const Tensor& condition) { return is_exporting() || holds_anywhere(condition); }

}  // namespace tapegrad::detail
