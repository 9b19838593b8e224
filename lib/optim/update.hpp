#pragma once

#include <array>
#include <mutex>
#include <optional>
#include <string_view>

#include "launch/deferred/sparse.hpp"
#include "launch/update_queue.hpp"
#include "optim/optimizer_state.hpp"

namespace tapegrad::detail {

/// What a step does for all its variables.
struct StepPlan {
  std::string_view op;
  const Settings& settings;
  double rate;
  std::int64_t iterations;
  bool updates;     // whether it updates the variables, or only accumulates gradients
  bool overwrites;  // whether it overwrites the variables with their moving averages
};

/// One variable's part of a step. Its methods are called in order. Nothing changes before `queue_formula`, and
/// nothing can fail from there on.
class Update {
 public:
  /// `gradient` may be undefined.
  Update(const StepPlan& plan, const Variable& variable, Record& record, const Tensor& gradient);

  /// The norm of the gradient that is applied, before clipping.
  double gradient_norm() const;

  /// The gradient that is applied, times the number of accumulation steps, with no row twice. It may be undefined.
  const Tensor& gradient() const { return whole_gradient_.defined() ? whole_gradient_ : gradient_; }

  /// Multiplies the gradient by a factor that is on its GPU, so that the host need not wait for it.
  void clip_by(const Tensor& factor);

  /// Sets the clipping factor and the formula's constants, and runs the formula's `descent` if it has one.
  void compose(double clipping, const Constants& constants);

  /// Locks the variable, and finds memory for the results.
  void reserve();

  /// The caller flushes the queue after `queue_formula`, and again after `queue_average`.
  void queue_formula(kernel::UpdateQueue& queue);
  void queue_average(kernel::UpdateQueue& queue);
  void finish();

  const Variable& variable() const { return variable_; }
  const Formula& formula() const { return *record_.formula; }

 private:
  /// The variable, one of its slots or its average.
  struct Array {
    Tensor* held = nullptr;
    Tensor replacement;  // the new buffer, if a snapshot shares `held`
    Tensor rows;         // for a sparse gradient, the rows of `held` that it touches

    const Tensor& destination() const { return replacement.defined() ? replacement : *held; }
    void commit() {
      if (replacement.defined()) *held = std::move(replacement);
    }
  };

  void compose_descent();
  void check_like(std::string_view role, const Tensor& given, const Tensor& expected) const;
  void reserve(Array& array, Tensor& held, bool by_rows) const;
  void commit_formula();

  const StepPlan& plan_;
  const Variable& variable_;
  Record& record_;
  std::optional<kernel::Scattered> rows_;
  Tensor gradient_;        // only its rows if `rows_` is set; undefined if the variable is not updated
  Tensor whole_gradient_;  // the dense gradient, if `rows_` may name a row twice
  Tensor gradient_sum_;
  std::vector<Tensor> composed_slots_;
  Constants constants_{};
  std::unique_lock<std::mutex> lock_;
  std::size_t count_ = 0;
  std::array<Array, 1 + kernel::max_update_slots> arrays_;
  Array average_;
};

}  // namespace tapegrad::detail
