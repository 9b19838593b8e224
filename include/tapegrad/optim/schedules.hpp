// Learning rates that change as training goes on. A step is the count of steps that the optimizer has taken.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <tapegrad/optim/optimizer.hpp>

namespace tapegrad {

namespace detail {
class PlateauState;
}

namespace optim {

struct StaircaseOptions {
  /// Whether `step / decay_steps` is rounded down, so that the rate falls in jumps.
  bool staircase = false;
};

/// `initial_rate * decay_rate^(step / decay_steps)`.
TAPEGRAD_API LearningRate exponential_decay(double initial_rate, std::int64_t decay_steps, double decay_rate,
                                            StaircaseOptions options = {});

/// `initial_rate / (1 + decay_rate * step / decay_steps)`.
TAPEGRAD_API LearningRate inverse_time_decay(double initial_rate, std::int64_t decay_steps, double decay_rate,
                                             StaircaseOptions options = {});

/// `rates[i]` up to and including step `boundaries[i]`, and the last rate after the last boundary.
TAPEGRAD_API LearningRate piecewise_constant_decay(std::vector<std::int64_t> boundaries, std::vector<double> rates);

struct PolynomialDecayOptions {
  /// The rate at `decay_steps`.
  double end_learning_rate = 1e-4;
  double power = 1;
  /// Whether, instead of staying at the end, it rises again to fall towards each further multiple of `decay_steps`.
  bool cycle = false;
};

/// `end + (initial_rate - end) * (1 - step / decay_steps)^power`.
TAPEGRAD_API LearningRate polynomial_decay(double initial_rate, std::int64_t decay_steps,
                                           PolynomialDecayOptions options = {});

struct CosineDecayOptions {
  /// The final rate, as a share of the rate that the decay starts from.
  double alpha = 0;
  /// If given, the rate first goes here in a straight line, and the decay starts from here.
  std::optional<double> warmup_target = {};
  /// The length of that line, which comes before `decay_steps`.
  std::int64_t warmup_steps = 0;
};

/// Falls along half a period of a cosine in `decay_steps`, and then stays.
TAPEGRAD_API LearningRate cosine_decay(double initial_rate, std::int64_t decay_steps, CosineDecayOptions options = {});

struct CosineDecayRestartsOptions {
  /// The length of each fall, over that of the one before.
  double t_mul = 2;
  /// The height of each fall, over that of the one before.
  double m_mul = 1;
  /// The rate that each fall ends at, as a share of the initial rate.
  double alpha = 0;
};

/// Falls along half a period of a cosine, again and again.
TAPEGRAD_API LearningRate cosine_decay_restarts(double initial_rate, std::int64_t first_decay_steps,
                                                CosineDecayRestartsOptions options = {});

struct ReduceOnPlateauOptions {
  /// What a reduction multiplies the rate by.
  double factor = 0.1;
  /// The number of metrics in a row that must fail to improve.
  std::int64_t patience = 10;
  /// Whether a higher metric is better, as an accuracy is.
  bool maximize = false;
  /// What a metric must beat the best one by to count as better.
  double min_delta = 1e-4;
  /// Failures count again once this many metrics have followed a reduction.
  std::int64_t cooldown = 0;
  /// No reduction goes below this.
  double min_learning_rate = 0;
};

/// A handle to a learning rate that drops when a metric stops improving, as under Keras's `ReduceLROnPlateau`.
class TAPEGRAD_API ReduceOnPlateau {
 public:
  explicit ReduceOnPlateau(double initial_rate, ReduceOnPlateauOptions options = {});
  ReduceOnPlateau(const ReduceOnPlateau&) = default;
  ReduceOnPlateau& operator=(const ReduceOnPlateau&) & = default;
  ~ReduceOnPlateau() = default;

  /// Tells it the newest value of the metric. A NaN is no improvement.
  void update(double metric) const;

  /// The present rate.
  double learning_rate() const;
  /// An optimizer that is given this follows every later reduction.
  operator LearningRate() const;

  /// Its state, which is how a checkpoint holds it.
  std::vector<Variable> variables() const;

  /// Another with the same settings and state.
  ReduceOnPlateau clone() const;

 private:
  std::shared_ptr<detail::PlateauState> state_;
};

}  // namespace optim
}  // namespace tapegrad
