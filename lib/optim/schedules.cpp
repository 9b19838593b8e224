#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>
#include <numbers>

#include <tapegrad/dispatch/operand.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/optim/schedules.hpp>

#include "core/fail.hpp"
#include "core/floating_exceptions.hpp"
#include "core/handle_watch.hpp"
#include "dispatch/variable_state.hpp"

namespace tapegrad {
namespace {

using detail::fail;

void check_not_negative(std::string_view op, std::string_view name, double value) {
  if (!std::isfinite(value) || value < 0) {
    fail<ValueError>(op, name, " must be finite and not negative, but is ", value, ".");
  }
}

void check_decay(std::string_view op, double initial_rate, std::int64_t steps) {
  check_not_negative(op, "the initial rate", initial_rate);
  if (steps < 1) fail<ValueError>(op, "the decay must last at least 1 step, not ", steps, ".");
}

double ratio(std::int64_t step, std::int64_t steps) { return static_cast<double>(step) / static_cast<double>(steps); }

double periods(std::int64_t step, std::int64_t steps, optim::StaircaseOptions options) {
  return options.staircase ? std::floor(ratio(step, steps)) : ratio(step, steps);
}

// From 1 to 0 as `progress` goes from 0 to 1.
double cosine_factor(double progress) { return (1 + std::cos(std::numbers::pi * progress)) / 2; }

// For periods of lengths 1, growth, growth^2 and so on: how many have ended by `time`, and what fraction of the next
// has passed.
std::pair<double, double> period_and_progress(double time, double growth) {
  if (growth == 1) return {std::floor(time), time - std::floor(time)};
  const double reach = 1 + time * (growth - 1);
  if (reach <= 0) return {0, 1};  // shrinking periods all end within a finite time
  const auto start_of = [&](double period) { return (std::pow(growth, period) - 1) / (growth - 1); };
  // At the exact step of a restart, rounding in the logarithms could give either period.
  double period = std::round(std::log(reach) / std::log(growth));
  if (start_of(period) > time * (1 + 1e-14)) --period;
  return {period, (time - start_of(period)) / std::pow(growth, period)};
}

// Bypasses the interceptors. A replay by recompute_grad takes no optimizer steps, so its journal must not record the
// reads that a step makes.
template <class T>
T held_by(const Variable& variable) {
  detail::VariableState& state = detail::state_of(variable);
  const std::scoped_lock lock(state.mutex);
  return state.value.item<T>();
}

// Every step reads it, so it stays on the host.
Variable state_variable(const char* name, auto value) {
  const DeviceScope host(Device::cpu());
  return Variable(tensor(value), {false, name});
}

}  // namespace

class detail::PlateauState {
 public:
  PlateauState(double initial_rate, const optim::ReduceOnPlateauOptions& given)
      : options(given),
        rate(state_variable("learning_rate", initial_rate)),
        best(state_variable("best", (given.maximize ? -1 : 1) * std::numeric_limits<double>::infinity())) {}

  const optim::ReduceOnPlateauOptions options;
  std::mutex mutex;  // keeps the four in step
  const Variable rate;
  const Variable best;
  const Variable wait = state_variable("wait", std::int64_t{0});
  const Variable cooldown = state_variable("cooldown", std::int64_t{0});
};

namespace optim {

LearningRate exponential_decay(double initial_rate, std::int64_t decay_steps, double decay_rate,
                               StaircaseOptions options) {
  check_decay("exponential_decay", initial_rate, decay_steps);
  check_not_negative("exponential_decay", "decay_rate", decay_rate);
  return [=](std::int64_t step) { return initial_rate * std::pow(decay_rate, periods(step, decay_steps, options)); };
}

LearningRate inverse_time_decay(double initial_rate, std::int64_t decay_steps, double decay_rate,
                                StaircaseOptions options) {
  check_decay("inverse_time_decay", initial_rate, decay_steps);
  check_not_negative("inverse_time_decay", "decay_rate", decay_rate);
  return [=](std::int64_t step) { return initial_rate / (1 + decay_rate * periods(step, decay_steps, options)); };
}

LearningRate piecewise_constant_decay(std::vector<std::int64_t> boundaries, std::vector<double> rates) {
  constexpr std::string_view op = "piecewise_constant_decay";
  if (rates.size() != boundaries.size() + 1) {
    fail<ValueError>(op, "there must be one more rate than boundaries, but there are ", rates.size(), " rates for ",
                     boundaries.size(), " boundaries.");
  }
  if (const auto pair = std::ranges::adjacent_find(boundaries, std::greater_equal()); pair != boundaries.end()) {
    fail<ValueError>(op, "the boundaries must increase, but ", pair[1], " follows ", pair[0], ".");
  }
  for (const double rate : rates) check_not_negative(op, "each rate", rate);
  return [ends = std::move(boundaries), pieces = std::move(rates)](std::int64_t step) {
    return *(pieces.begin() + (std::ranges::lower_bound(ends, step) - ends.begin()));
  };
}

LearningRate polynomial_decay(double initial_rate, std::int64_t decay_steps, PolynomialDecayOptions options) {
  check_decay("polynomial_decay", initial_rate, decay_steps);
  check_not_negative("polynomial_decay", "end_learning_rate", options.end_learning_rate);
  check_not_negative("polynomial_decay", "power", options.power);
  return [=](std::int64_t step) {
    const double time = ratio(step, decay_steps);
    const double progress = options.cycle ? time / std::max(std::ceil(time), 1.0) : std::min(time, 1.0);
    return std::lerp(options.end_learning_rate, initial_rate, std::pow(1 - progress, options.power));
  };
}

LearningRate cosine_decay(double initial_rate, std::int64_t decay_steps, CosineDecayOptions options) {
  constexpr std::string_view op = "cosine_decay";
  const double peak = options.warmup_target.value_or(initial_rate);
  const std::int64_t warmup = options.warmup_steps;
  check_decay(op, initial_rate, decay_steps);
  check_not_negative(op, "alpha", options.alpha);
  check_not_negative(op, "warmup_target", peak);
  check_not_negative(op, "warmup_steps", static_cast<double>(warmup));
  if (warmup > 0 && !options.warmup_target) {
    fail<ValueError>(op, "there are ", warmup, " warmup_steps but no warmup_target. Give the rate to climb to, as in ",
                     "cosine_decay(0, ", decay_steps, ", {.warmup_target = ", initial_rate,
                     ", .warmup_steps = ", warmup, "}).");
  }
  return [=, alpha = options.alpha](std::int64_t step) {
    if (step < warmup) return std::lerp(initial_rate, peak, ratio(step, warmup));
    return peak * std::lerp(alpha, 1.0, cosine_factor(std::min(ratio(step - warmup, decay_steps), 1.0)));
  };
}

LearningRate cosine_decay_restarts(double initial_rate, std::int64_t first_decay_steps,
                                   CosineDecayRestartsOptions options) {
  constexpr std::string_view op = "cosine_decay_restarts";
  check_decay(op, initial_rate, first_decay_steps);
  if (!std::isfinite(options.t_mul) || options.t_mul <= 0) {
    fail<ValueError>(op, "t_mul must be finite and positive, but is ", options.t_mul, ".");
  }
  check_not_negative(op, "m_mul", options.m_mul);
  check_not_negative(op, "alpha", options.alpha);
  return [=](std::int64_t step) {
    const auto [period, progress] = period_and_progress(ratio(step, first_decay_steps), options.t_mul);
    return initial_rate * std::lerp(options.alpha, 1.0, std::pow(options.m_mul, period) * cosine_factor(progress));
  };
}

ReduceOnPlateau::ReduceOnPlateau(double initial_rate, ReduceOnPlateauOptions options)
    : state_(std::make_shared<detail::PlateauState>(initial_rate, options)) {
  constexpr std::string_view op = "ReduceOnPlateau";
  if (!(options.factor >= 0 && options.factor < 1)) {
    fail<ValueError>(op, "factor must be at least 0 and less than 1, but is ", options.factor, ".");
  }
  check_not_negative(op, "the initial rate", initial_rate);
  check_not_negative(op, "patience", static_cast<double>(options.patience));
  check_not_negative(op, "min_delta", options.min_delta);
  check_not_negative(op, "cooldown", static_cast<double>(options.cooldown));
  check_not_negative(op, "min_learning_rate", options.min_learning_rate);
}

void ReduceOnPlateau::update(double metric) const {
  const std::scoped_lock lock(state_->mutex);
  const detail::MaskedExceptions masked;
  const ReduceOnPlateauOptions& options = state_->options;
  const double rate = learning_rate();
  const auto best = held_by<double>(state_->best);
  auto cooldown = std::max<std::int64_t>(held_by<std::int64_t>(state_->cooldown) - 1, 0);
  std::int64_t wait = 0;
  if (options.maximize ? metric - options.min_delta > best : metric + options.min_delta < best) {
    state_->best.assign(metric);
  } else if (cooldown == 0) {
    wait = held_by<std::int64_t>(state_->wait) + 1;
    if (wait >= options.patience && rate > options.min_learning_rate) {
      state_->rate.assign(std::max(rate * options.factor, options.min_learning_rate));
      cooldown = options.cooldown;
      wait = 0;
    }
  }
  state_->wait.assign(wait);
  state_->cooldown.assign(cooldown);
}

double ReduceOnPlateau::learning_rate() const {
  detail::HandleWatch<ReduceOnPlateau>::announce(*this);
  return held_by<double>(state_->rate);
}

ReduceOnPlateau::operator LearningRate() const {
  return [plateau = *this](std::int64_t /*step*/) { return plateau.learning_rate(); };
}

std::vector<Variable> ReduceOnPlateau::variables() const {
  return {state_->rate, state_->best, state_->wait, state_->cooldown};
}

ReduceOnPlateau ReduceOnPlateau::clone() const {
  const std::scoped_lock lock(state_->mutex);
  const ReduceOnPlateau copy(learning_rate(), state_->options);
  copy.state_->best.assign(held_by<double>(state_->best));
  copy.state_->wait.assign(held_by<std::int64_t>(state_->wait));
  copy.state_->cooldown.assign(held_by<std::int64_t>(state_->cooldown));
  return copy;
}

}  // namespace optim
}  // namespace tapegrad
