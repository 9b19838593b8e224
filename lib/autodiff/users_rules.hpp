#pragma once

#include <span>

#include "autodiff/rules.hpp"

namespace tapegrad::detail {

/// Runs a user's rule that recorders are listening to. They see only its ops, so if it also works with C++ numbers,
/// their record is mended, or a derivative of it is made an error.
Derivatives run_users_rule(const Rule& rule, std::span<const Tensor> given);

}  // namespace tapegrad::detail
