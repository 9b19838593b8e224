#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct AdagradOptions {
  /// What each accumulator starts as.
  double initial_accumulator_value = 0.1;
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-7;
};

/// Adagrad as in Keras: `accumulator += gradient^2`, then `variable -= rate * gradient / sqrt(accumulator + epsilon)`.
/// Without weight decay, and given a gradient from `take` along axis 0, it touches only the rows that were taken.
class TAPEGRAD_API Adagrad : public detail::BuiltInOptimizer<Adagrad> {
 public:
  explicit Adagrad(LearningRate rate = 0.001, const AdagradOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Adagrad(LearningRate rate, const OptimizerOptions& common) : Adagrad(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
