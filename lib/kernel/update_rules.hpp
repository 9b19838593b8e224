// The formulas of the optimizers. Like functors, they are written once for every back end.
#pragma once

#include <concepts>
#include <cstddef>

#include "kernel/scalar_math.hpp"

namespace tapegrad::kernel {

// In each, `state` holds the variable and then its slots, and `constants` starts with the learning rate. A rule
// `rests_without_gradient` if a gradient of 0 changes nothing, so that the rows that a sparse one lacks can be skipped.

struct Descent {
  static constexpr std::size_t slots = 0;
  static constexpr bool rests_without_gradient = true;

  static void step(auto& state, auto gradient, const auto& constants) { state[0] = state[0] - constants[0] * gradient; }
};

template <bool Nesterov>
struct Momentum {
  static constexpr std::size_t slots = 1;
  static constexpr bool rests_without_gradient = false;

  static void step(auto& state, auto gradient, const auto& constants) {
    auto& [variable, velocity] = state;
    const auto descent = constants[0] * gradient;
    const auto momentum = constants[1];
    velocity = momentum * velocity - descent;
    variable = variable + (Nesterov ? momentum * velocity - descent : velocity);
  }
};

struct AdaptiveDescent {
  static constexpr std::size_t slots = 1;
  static constexpr bool rests_without_gradient = true;

  static void step(auto& state, auto gradient, const auto& constants) {
    auto& [variable, accumulator] = state;
    const auto epsilon = constants[1];
    accumulator = accumulator + gradient * gradient;
    variable = variable - constants[0] * gradient / sqrt(accumulator + epsilon);
  }
};

template <class... Rules>
struct UpdateRuleList {
  static constexpr std::size_t size = sizeof...(Rules);

  template <class Rule>
  static constexpr std::size_t index_of() {
    std::size_t index = 0;
    static_cast<void>(((std::same_as<Rule, Rules> || (++index, false)) || ...));
    return index;
  }

  static void for_each(auto&& visit) { (visit(Rules{}), ...); }
};

using UpdateRules = UpdateRuleList<Descent, Momentum<false>, Momentum<true>, AdaptiveDescent>;

}  // namespace tapegrad::kernel
