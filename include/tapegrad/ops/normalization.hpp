// `(x - mean) / sqrt(variance + epsilon) * scale + offset`, for each choice of the elements that share their
// statistics. A variance divides by the count. In place of a tensor of scales, offsets or statistics, one number serves
// for all.
#pragma once

#include <cstdint>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/detail/named_only.hpp>
#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

struct LayerNormOptions {
  detail::NamedOnly named_only = {};
  /// The elements along these axes share their statistics.
  Axes axes = -1;
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-3;
};

/// Normalizes over `axes`. `scale` and `offset` have the lengths of those axes, in the order in which `x` has them.
TAPEGRAD_API Tensor layer_norm(const Tensor& x, const Operand& scale, const Operand& offset,
                               const LayerNormOptions& options = {});

struct RMSNormOptions {
  detail::NamedOnly named_only = {};
  /// The elements along these axes share their statistics.
  Axes axes = -1;
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-6;
};

/// `x / sqrt(mean(square(x), axes) + epsilon) * scale`, with `scale` as for `layer_norm`.
TAPEGRAD_API Tensor rms_norm(const Tensor& x, const Operand& scale, const RMSNormOptions& options = {});

struct GroupNormOptions {
  /// How many equal runs the channels are cut into.
  std::int64_t groups = 32;
  Axis axis = -1;  ///< of the channels
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-3;
};

/// Normalizes each group of consecutive channels in each example of `x[batch, ...]`. `scale` and `offset` are
/// `[channels]`.
TAPEGRAD_API Tensor group_norm(const Tensor& x, const Operand& scale, const Operand& offset,
                               const GroupNormOptions& options = {});

struct BatchNormOptions {
  Axis axis = -1;  ///< of the channels
  /// What is added under the root, to keep it from zero.
  double epsilon = 1e-3;
};

/// Normalizes each channel by the given statistics. `scale`, `offset`, `mean` and `variance` are `[channels]`.
TAPEGRAD_API Tensor batch_norm(const Tensor& x, const Operand& scale, const Operand& offset, const Operand& mean,
                               const Operand& variance, const BatchNormOptions& options = {});

/// A normalized batch, with the mean and the variance that each of its channels had.
struct BatchNormTrainingResult {
  Tensor output, mean, variance;
};

/// Normalizes each channel by its own statistics over all other axes. Derivatives flow through them.
TAPEGRAD_API BatchNormTrainingResult batch_norm_training(const Tensor& x, const Operand& scale, const Operand& offset,
                                                         const BatchNormOptions& options = {});

}  // namespace tapegrad
