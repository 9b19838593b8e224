#pragma once

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad::optim {

struct AdamOptions {
  /// The share of the mean gradient that each update keeps, from 0 to under 1.
  double beta_1 = 0.9;
  /// The same for the mean square.
  double beta_2 = 0.999;
  /// What is added to the divisor, to keep it from zero.
  double epsilon = 1e-7;
  /// Whether to divide by the greatest mean square so far.
  bool amsgrad = false;
  /// Whether a gradient from `take` along axis 0 leaves the other rows alone, with their means and their decay.
  bool lazy = false;
};

/// Steps by the mean gradient over the root of its mean square. As in Keras, `epsilon` is added before the correction
/// for the means having started at zero.
class TAPEGRAD_API Adam : public detail::BuiltInOptimizer<Adam> {
 public:
  explicit Adam(LearningRate rate = 0.001, const AdamOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Adam(LearningRate rate, const OptimizerOptions& common) : Adam(std::move(rate), {}, common) {}
};

/// Adam, with a `weight_decay` of 0.004 unless another is given.
class TAPEGRAD_API AdamW : public detail::BuiltInOptimizer<AdamW> {
 public:
  explicit AdamW(LearningRate rate = 0.001, const AdamOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  AdamW(LearningRate rate, const OptimizerOptions& common) : AdamW(std::move(rate), {}, common) {}
};

struct AdamaxOptions {
  /// The share of the mean gradient that each update keeps, from 0 to under 1.
  double beta_1 = 0.9;
  /// The same for the greatest magnitude.
  double beta_2 = 0.999;
  /// What is added to the divisor, to keep it from zero.
  double epsilon = 1e-7;
};

/// Adam, dividing by the greatest recent magnitude of the gradient.
class TAPEGRAD_API Adamax : public detail::BuiltInOptimizer<Adamax> {
 public:
  explicit Adamax(LearningRate rate = 0.001, const AdamaxOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Adamax(LearningRate rate, const OptimizerOptions& common) : Adamax(std::move(rate), {}, common) {}
};

struct NadamOptions {
  /// The share of the mean gradient that each update keeps, from 0 to under 1.
  double beta_1 = 0.9;
  /// The same for the mean square.
  double beta_2 = 0.999;
  /// What is added to the divisor, to keep it from zero.
  double epsilon = 1e-7;
};

/// Adam with Nesterov's momentum, which rises from half of `beta_1` to all of it.
class TAPEGRAD_API Nadam : public detail::BuiltInOptimizer<Nadam> {
 public:
  explicit Nadam(LearningRate rate = 0.001, const NadamOptions& options = {}, const OptimizerOptions& common = {});
  template <class = void>
  Nadam(LearningRate rate, const OptimizerOptions& common) : Nadam(std::move(rate), {}, common) {}
};

}  // namespace tapegrad::optim
