#pragma once

#include <concepts>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/variable.hpp>

namespace tapegrad {

namespace detail {
class OptimizerState;
}

namespace optim {

/// A number, or a schedule: any function from the count of steps taken to a number.
class LearningRate {
 public:
  LearningRate(double rate) : rate_(rate) {}

  template <class Schedule>
    requires(!std::same_as<Schedule, LearningRate> && std::is_invocable_r_v<double, const Schedule&, std::int64_t>)
  LearningRate(Schedule schedule) : schedule_(std::move(schedule)) {}

  /// The rate after `step` steps.
  double operator()(std::int64_t step) const { return schedule_ ? schedule_(step) : rate_; }

 private:
  double rate_ = 0;
  std::function<double(std::int64_t)> schedule_;
};

/// A handle to any optimizer. A copy names the same one, and its state belongs to each variable's identity.
class TAPEGRAD_API Optimizer {
 public:
  Optimizer(const Optimizer&) = default;
  Optimizer& operator=(const Optimizer&) & = default;
  ~Optimizer() = default;

  /// Takes one step, skipping variables whose gradient is undefined. If it throws, nothing has changed.
  void apply_gradients(const std::vector<Tensor>& gradients, const std::vector<Variable>& variables) const;

  /// Differentiates `loss` by `variables`, takes one step, and returns the loss from before it. Variables that the
  /// loss does not depend on are skipped, with one warning, and it is an error if all are.
  Tensor minimize(const std::function<Tensor()>& loss, const std::vector<Variable>& variables) const;

  /// The number of steps taken.
  std::int64_t iterations() const;

  /// The rate that the next step will use.
  double learning_rate() const;
  void set_learning_rate(LearningRate rate) const;

  /// Another optimizer with the same settings and state.
  Optimizer clone() const;

 protected:
  explicit Optimizer(std::shared_ptr<detail::OptimizerState> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<detail::OptimizerState> state_;
};

}  // namespace optim
}  // namespace tapegrad
