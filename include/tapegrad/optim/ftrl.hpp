#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct FtrlOptions {
  /// An element's rate is in proportion to this power of its accumulator. It is not positive.
  double learning_rate_power = -0.5;
  /// What each accumulator starts as.
  double initial_accumulator_value = 0.1;
  /// The weights of the two penalties.
  double l1_regularization_strength = 0;
  double l2_regularization_strength = 0;
  /// An L2 penalty that is added to the gradient, but not to the accumulator.
  double l2_shrinkage_regularization_strength = 0;
  /// What is added to the divisor of each element's rate.
  double beta = 0;
};

/// Follows the regularized leader, which with an L1 penalty sets weights to exactly zero. Its rate must be positive.
class TAPEGRAD_API Ftrl : public detail::BuiltInOptimizer<Ftrl> {
 public:
  explicit Ftrl(LearningRate rate = 0.001, const FtrlOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Ftrl(LearningRate rate, const OptimizerOptions& common) : Ftrl(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
