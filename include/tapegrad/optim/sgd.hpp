#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct SGDOptions {
  /// The share of the last step that carries over, from 0 to 1.
  double momentum = 0;
  /// Whether to step from where the momentum leads.
  bool nesterov = false;
};

/// Gradient descent as in Keras: `velocity = momentum * velocity - rate * gradient`, then `variable += velocity`, or
/// with `nesterov`, `variable += momentum * velocity - rate * gradient`. Without momentum or weight decay, and given a
/// gradient from `take` along axis 0, it touches only the rows that were taken.
class TAPEGRAD_API SGD : public detail::BuiltInOptimizer<SGD> {
 public:
  explicit SGD(LearningRate rate = 0.01, const SGDOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  SGD(LearningRate rate, const OptimizerOptions& common) : SGD(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
