#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct LionOptions {
  /// The mean gradient's share of a direction, over 0 and up to 1.
  double beta_1 = 0.9;
  /// The share of the mean gradient that each update keeps, from 0 to 1.
  double beta_2 = 0.99;
};

/// Steps by the sign of a blend of the gradient and its mean.
class TAPEGRAD_API Lion : public detail::BuiltInOptimizer<Lion> {
 public:
  explicit Lion(LearningRate rate = 0.001, const LionOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Lion(LearningRate rate, const OptimizerOptions& common) : Lion(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
