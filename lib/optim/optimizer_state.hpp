#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <unordered_map>

#include <tapegrad/optim/optimizer.hpp>

#include "kernel/tasks.hpp"
#include "kernel/update_rules.hpp"

namespace tapegrad::detail {

/// What sets one optimizer apart from another.
struct Method {
  using Constants = std::array<double, kernel::max_update_constants>;

  std::string_view name;
  std::size_t rule;   // a place in kernel::UpdateRules
  std::size_t slots;  // arrays of state for each variable
  bool rests_without_gradient;
  /// The rule's constants for a step, from its learning rate and the number of steps before it.
  std::function<Constants(double rate, std::int64_t step)> constants;
  double slot_start = 0;

  template <class Rule>
  static Method of(std::string_view name, std::function<Constants(double, std::int64_t)> constants) {
    return {name, kernel::UpdateRules::index_of<Rule>(), Rule::slots, Rule::rests_without_gradient,
            std::move(constants)};
  }
};

class OptimizerState {
 public:
  using Slots = std::array<Tensor, kernel::max_update_slots>;

  OptimizerState(Method given_method, optim::LearningRate given_rate);

  const Method method;

  std::recursive_mutex mutex;  // a schedule may ask its optimizer
  optim::LearningRate rate;
  std::int64_t iterations = 0;
  std::unordered_map<std::uint64_t, Slots> slots;  // by the id of each variable
  bool warned_of_unconnected = false;
};

}  // namespace tapegrad::detail
