#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct AdafactorOptions {
  /// Update t keeps `1 - t^beta_2_decay` of the mean squares. It is not positive.
  double beta_2_decay = -0.8;
  /// What is added to each square.
  double epsilon_1 = 1e-30;
  /// The least that a variable's root mean square counts as.
  double epsilon_2 = 1e-3;
  /// The greatest root mean square of a direction.
  double clip_threshold = 1;
};

/// Keeps mean squares only for the rows and columns of the last two axes. A step is relative to the variable's root
/// mean square, and the rate of update t is at most `1 / sqrt(t)`.
class TAPEGRAD_API Adafactor : public detail::BuiltInOptimizer<Adafactor> {
 public:
  explicit Adafactor(LearningRate rate = 0.001, const AdafactorOptions& options = {},
                     const OptimizerOptions& common = {});
  template <class = void>
  Adafactor(LearningRate rate, const OptimizerOptions& common) : Adafactor(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
