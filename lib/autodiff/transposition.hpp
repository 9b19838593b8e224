// A derivative rule is linear in what it is given, so its own derivative by that is its transpose.
#pragma once

#include <span>

#include "autodiff/rules.hpp"

namespace tapegrad::detail {

/// The forward rule that a reverse rule implies. A user's that proves not to be linear is a `GradientError`.
void transpose_backward(const OpCall& call, std::span<Tensor> tangents, std::span<Tensor> results);

/// Arbitrary derivatives for a user's rule. One that iterates until it converges would stop at once on zeros, and its
/// record would be that of one step.
Derivatives arbitrary_derivatives(const Rule& rule);

/// Whether the record of a user's rule on those is the rule itself, as far as a trial can tell.
bool is_linear_as_recorded(const Rule& rule);

}  // namespace tapegrad::detail
