#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "optim/optimizer_state.hpp"

namespace tapegrad::detail {

/// Takes one step with checked arguments, or throws and changes nothing. `order` has the places in `variables`,
/// ordered by identity.
void take_step(std::string_view op, OptimizerState& optimizer, const std::vector<Tensor>& gradients,
               const std::vector<Variable>& variables, std::span<const std::size_t> order);

}  // namespace tapegrad::detail
