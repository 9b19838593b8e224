#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct RMSpropOptions {
  /// The share of the means that each update keeps, from 0 to 1.
  double rho = 0.9;
  /// The share of the last step that carries over, from 0 to 1.
  double momentum = 0;
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-7;
  /// Whether to use the variance of the gradient in place of its mean square.
  bool centered = false;
};

/// Steps by the gradient over the root of its mean square.
class TAPEGRAD_API RMSprop : public detail::BuiltInOptimizer<RMSprop> {
 public:
  explicit RMSprop(LearningRate rate = 0.001, const RMSpropOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  RMSprop(LearningRate rate, const OptimizerOptions& common) : RMSprop(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
