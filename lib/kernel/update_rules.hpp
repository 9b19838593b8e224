// The formulas of the optimizers. Like functors, they are written once for every back end.
#pragma once

#include <concepts>
#include <cstddef>

namespace tapegrad::kernel {

// In each, `state` holds the variable and then its slots, and `constants` starts with the learning rate.

struct Descent {
  static constexpr std::size_t slots = 0;

  static void step(auto& state, auto gradient, const auto& constants) { state[0] = state[0] - constants[0] * gradient; }
};

template <bool Nesterov>
struct Momentum {
  static constexpr std::size_t slots = 1;

  static void step(auto& state, auto gradient, const auto& constants) {
    auto& [variable, velocity] = state;
    const auto descent = constants[0] * gradient;
    const auto momentum = constants[1];
    velocity = momentum * velocity - descent;
    variable = variable + (Nesterov ? momentum * velocity - descent : velocity);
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

using UpdateRules = UpdateRuleList<Descent, Momentum<false>, Momentum<true>>;

}  // namespace tapegrad::kernel
