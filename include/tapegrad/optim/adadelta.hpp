#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct AdadeltaOptions {
  /// The share of the mean squares that each update keeps, from 0 to 1.
  double rho = 0.95;
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-7;
};

/// Scales the gradient by the root mean square of the recent steps over that of the recent gradients. The paper's
/// method has a rate of 1.
class TAPEGRAD_API Adadelta : public detail::BuiltInOptimizer<Adadelta> {
 public:
  explicit Adadelta(LearningRate rate = 0.001, const AdadeltaOptions& options = {},
                    const OptimizerOptions& common = {});
  template <class = void>
  Adadelta(LearningRate rate, const OptimizerOptions& common) : Adadelta(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
