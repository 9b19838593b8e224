#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "optim/optimizer_state.hpp"

namespace tapegrad::detail {

/// Takes one step, or throws and changes nothing. The caller has checked the arguments. `order` holds the indices into
/// `variables`, sorted by identity.
void take_step(std::string_view op, OptimizerState& optimizer, const std::vector<Tensor>& gradients,
               const std::vector<Variable>& variables, std::span<const std::size_t> order);

}  // namespace tapegrad::detail
