#include "optim/optimizer_state.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "core/handle_watch.hpp"

namespace tapegrad::detail {
namespace {

void check_options(std::string_view op, const optim::OptimizerOptions& options) {
  check_settings(
      op, {{"weight_decay", options.weight_decay.value_or(0), Bounds::not_negative},
           {"clipvalue", options.clipvalue.value_or(1), Bounds::positive},
           {"clipnorm", options.clipnorm.value_or(1), Bounds::positive},
           {"global_clipnorm", options.global_clipnorm.value_or(1), Bounds::positive},
           {"gradient_accumulation_steps", static_cast<double>(options.gradient_accumulation_steps), Bounds::positive},
           {"ema_momentum", options.ema_momentum, Bounds::fraction},
           {"ema_overwrite_frequency", static_cast<double>(options.ema_overwrite_frequency), Bounds::not_negative}});
  if ((options.clipvalue && options.clipnorm) || (options.global_clipnorm && (options.clipvalue || options.clipnorm))) {
    fail<ValueError>(op, "more than one of clipvalue, clipnorm and global_clipnorm is set. Choose one.");
  }
  const optim::OptimizerOptions defaults;
  if (!options.use_ema && (options.ema_overwrite_frequency != 0 || options.ema_momentum != defaults.ema_momentum)) {
    fail<ValueError>(op, "ema_momentum and ema_overwrite_frequency do nothing without averages. Set use_ema too.");
  }
}

bool is_plain_name(std::string_view name) {
  const auto plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  return !name.empty() && std::ranges::all_of(name, plain);
}

void check_slots(std::string_view op, const std::vector<optim::Slot>& slots) {
  std::set<std::string_view> taken{Record::average_name, Record::gradient_sum_name};
  for (const optim::Slot& slot : slots) {
    if (!is_plain_name(slot.name)) {
      fail<ValueError>(op, "a slot's name must be letters, digits and underscores, not \"", slot.name, "\".");
    }
    if (!taken.insert(slot.name).second)
      fail<ValueError>(op, "the slot name \"", slot.name, "\" is taken. Choose another.");
  }
}

}  // namespace

Settings::Settings(Method given, const optim::OptimizerOptions& common)
    : method(std::move(given)), options(common), undecayed(method.name, common.exclude_from_weight_decay) {
  check_options(method.name, options);
  check_slots(method.name, method.formula.slots);
  if (method.lazy && options.gradient_accumulation_steps > 1) {
    fail<ValueError>(
        method.name,
        "accumulated gradients are dense, so lazy would skip no row. Leave out lazy or gradient_accumulation_steps.");
  }
  options.exclude_from_weight_decay = {};
}

Record::Record(const Settings& settings, const Variable& owner) : variable(VariableAccess::owner(owner)) {
  const Method& method = settings.method;
  formula = method.other && method.takes_other(owner) ? &*method.other : &method.formula;
  const double usual = settings.options.weight_decay.value_or(method.default_weight_decay);
  weight_decay = settings.undecayed.selects(owner) ? 0 : formula->weight_decay.value_or(usual);
}

double OptimizerState::rate() {
  plateaus.clear();
  if (changed_rate) return *changed_rate;
  if (!given_rate.is_schedule()) return given_rate(steps);
  const HandleWatch<optim::ReduceOnPlateau> watch([this](const auto& plateau) { plateaus.push_back(plateau); });
  return given_rate(steps);
}

void OptimizerState::check_between_steps(std::string_view op) const {
  if (stepping)
    fail<ValueError>(op, name(),
                     " is in the middle of a step. Its rule and its schedule must not use it to make changes.");
}

double checked_rate(std::string_view op, double rate, std::int64_t step) {
  if (!std::isfinite(rate) || rate < 0) {
    fail<ValueError>(op, "the learning rate must be finite and not negative, but at step ", step, " it is ", rate, ".");
  }
  return rate;
}

std::shared_ptr<OptimizerState> make_optimizer(Method method, optim::LearningRate rate,
                                               const optim::OptimizerOptions& options) {
  checked_rate(method.name, rate(0), 0);
  return std::make_shared<OptimizerState>(std::make_shared<const Settings>(std::move(method), options),
                                          std::move(rate));
}

}  // namespace tapegrad::detail
