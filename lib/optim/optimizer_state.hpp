#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include <tapegrad/optim/schedules.hpp>

#include "core/block.hpp"
#include "dispatch/variable_state.hpp"
#include "optim/method.hpp"
#include "optim/saved_state.hpp"

namespace tapegrad::detail {

inline std::uint64_t id_of(const Variable& variable) { return id_of(state_of(variable).key); }

/// What the program chose in making an optimizer. Clones share it.
struct Settings {
  Settings(Method given, const optim::OptimizerOptions& common);

  Method method;
  optim::OptimizerOptions options;  // without the exclusions
  Selector undecayed;
};

/// What an optimizer keeps for one variable. Its tensors are contiguous, and change in place unless they are shared.
struct Record {
  /// The names that a checkpoint gives to `average` and `gradient_sum`.
  static constexpr const char* average_name = "ema";
  static constexpr const char* gradient_sum_name = "gradient_sum";

  /// A record with no tensors yet.
  Record(const Settings& settings, const Variable& owner);

  std::weak_ptr<VariableState> variable;
  const Formula* formula;
  double weight_decay;
  std::vector<Tensor> slots;
  Tensor average;       // if averages are kept
  Tensor gradient_sum;  // the accumulated gradient, if there is one
};

/// By the id of each variable.
using Records = std::map<std::uint64_t, Record>;

inline Shape shape_of(const optim::Slot& slot, const Variable& variable) {
  return slot.shape ? slot.shape(variable.shape()) : variable.shape();
}

class OptimizerState : public Resumable {
 public:
  OptimizerState(std::shared_ptr<const Settings> given, optim::LearningRate rate)
      : settings(std::move(given)), given_rate(std::move(rate)) {}

  SavedState save() override;
  std::vector<std::string> mismatches(const SavedState& candidate) override;
  std::function<void()> prepare_restore(const SavedState& state) override;

  const std::string& name() const { return settings->method.name; }
  std::int64_t iterations() const { return steps / settings->options.gradient_accumulation_steps; }
  /// The learning rate of the next step. It records in `plateaus` each ReduceOnPlateau that the schedule reads.
  double rate();

  /// Throws during a step, so that the optimizer's own rule or schedule cannot change the optimizer.
  void check_between_steps(std::string_view op) const;

  const std::shared_ptr<const Settings> settings;

  std::recursive_mutex mutex;          // recursive, since a schedule may query its optimizer
  optim::LearningRate given_rate;      // the constructor's, or the last schedule
  std::optional<double> changed_rate;  // a number that was set since
  std::vector<optim::ReduceOnPlateau> plateaus;
  std::int64_t steps = 0;
  Records records;
  std::int64_t work_until_sweep = 0;  // see forget_destroyed_variables in step.cpp
  bool stepping = false;
  bool warned_of_unconnected = false;
};

double checked_rate(std::string_view op, double rate, std::int64_t step);

struct OptimizerAccess {
  static const std::shared_ptr<OptimizerState>& state(const optim::Optimizer& optimizer) { return optimizer.state_; }
};

}  // namespace tapegrad::detail
