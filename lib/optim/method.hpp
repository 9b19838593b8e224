// What sets one optimizer apart from another, and the checks of its settings.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include <tapegrad/optim/optimizer.hpp>

#include "device/formulas/update_rules.hpp"
#include "device/tasks.hpp"

namespace tapegrad::detail {

using Constants = std::array<double, kernel::max_update_constants>;

/// How a variable is updated: either by one fused kernel, or by a `descent` function made of ops, whose result the
/// kernel subtracts.
struct Formula {
  /// The kernel's constants for an update, from its learning rate and the number of updates before it.
  using ConstantsOf = std::function<Constants(double rate, std::int64_t iterations)>;

  std::vector<optim::Slot> slots;
  std::size_t rule;  // an index into kernel::UpdateRules
  bool skips_absent_rows;
  ConstantsOf constants;
  std::function<Tensor(optim::Step&)> descent = {};
  std::optional<double> weight_decay = {};  // in place of the optimizer's

  template <class Rule>
  static Formula fused(std::vector<optim::Slot> slots, ConstantsOf constants) {
    static_assert(Rule::slots <= kernel::max_update_slots);
    return {std::move(slots), kernel::UpdateRules::index_of<Rule>(), Rule::rests_without_gradient,
            std::move(constants)};
  }

  static Formula composed(std::vector<optim::Slot> slots, std::function<Tensor(optim::Step&)> descent);
};

struct Method {
  std::string name;
  Formula formula;
  /// The formula for the variables that `takes_other` picks.
  std::optional<Formula> other = {};
  std::function<bool(const Variable&)> takes_other = {};
  double default_weight_decay = 0;
  bool lazy = false;  // skips the rows that a sparse gradient lacks, even where that changes the result
};

std::shared_ptr<OptimizerState> make_optimizer(Method method, optim::LearningRate rate,
                                               const optim::OptimizerOptions& options);

/// A `VariableSelection` that keeps no variable alive.
class Selector {
 public:
  Selector(std::string_view op, const optim::VariableSelection& selection);

  bool selects(const Variable& variable) const;

 private:
  std::unordered_set<std::uint64_t> ids_;
  std::set<std::string, std::less<>> names_;
  std::set<std::size_t> name_lengths_;
};

/// The ranges that a setting may be restricted to. All exclude infinities and NaN.
enum class Bounds {
  finite,
  not_negative,
  not_positive,
  positive,
  divisor,   // positive even in float32
  fraction,  // from 0 to 1
  fraction_under_one,
  positive_fraction,
};

struct Setting {
  std::string_view name;
  double value;
  Bounds bounds;
};

void check_settings(std::string_view op, std::initializer_list<Setting> settings);

/// Checks the settings that Adam and its variants share.
void check_moments(std::string_view op, const auto& options) {
  check_settings(op, {{"beta_1", options.beta_1, Bounds::fraction_under_one},
                      {"beta_2", options.beta_2, Bounds::fraction_under_one},
                      {"epsilon", options.epsilon, Bounds::divisor}});
}

/// Adam's bias correction, `1 - beta^(iterations + 1)`, for a moving average that started at zero.
double bias_correction(double beta, std::int64_t iterations);

/// Adam's formula, with its rate multiplied by `rate_ratio`.
Formula adam_formula(double beta_1, double beta_2, double epsilon, bool amsgrad, double rate_ratio = 1);

}  // namespace tapegrad::detail
