#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct LambOptions {
  /// The share of the mean gradient that each update keeps, from 0 to under 1.
  double beta_1 = 0.9;
  /// The same for the mean square.
  double beta_2 = 0.999;
  /// What is added to the divisor, to keep it from zero.
  double epsilon = 1e-7;
};

/// Adam's direction, scaled so that the norm of each variable's step is `rate` times the variable's own.
class TAPEGRAD_API Lamb : public detail::BuiltInOptimizer<Lamb> {
 public:
  explicit Lamb(LearningRate rate = 0.001, const LambOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Lamb(LearningRate rate, const OptimizerOptions& common) : Lamb(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
