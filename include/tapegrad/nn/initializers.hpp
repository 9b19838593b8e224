// First values for weights, with Keras's formulas and defaults. Random ones draw afresh at each use.
#pragma once

#include <functional>
#include <optional>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/random.hpp>

namespace tapegrad::nn {

/// Any function that makes a tensor of a given shape and dtype, such as `zeros` and `ones`.
using Initializer = std::function<Tensor(const Shape& shape, DType dtype)>;

namespace initializers {

/// `value` at every element.
TAPEGRAD_API Initializer constant(double value);

struct UniformOptions {
  /// The ends of the range.
  double low = -0.05;
  double high = 0.05;
  /// What to draw from, if not the default generator.
  std::optional<random::Generator> generator = {};
};

/// Numbers spread evenly over [low, high).
TAPEGRAD_API Initializer uniform(const UniformOptions& options = {});

struct NormalOptions {
  /// The parameters of the distribution.
  double mean = 0;
  double stddev = 0.05;
  /// What to draw from, if not the default generator.
  std::optional<random::Generator> generator = {};
};

/// Normally distributed numbers.
TAPEGRAD_API Initializer normal(const NormalOptions& options = {});

/// The same distribution, less what lies over two standard deviations from its mean.
TAPEGRAD_API Initializer truncated_normal(const NormalOptions& options = {});

struct GainOptions {
  /// Multiplies every number.
  double gain = 1;
  /// What to draw from, if not the default generator.
  std::optional<random::Generator> generator = {};
};

// For a kernel `[window..., inputs, outputs]`, the fans are the inputs and the outputs times the size of the window.
// The normal forms are truncated, and widened so that they keep their variance.

/// A variance of `2 / (fan_in + fan_out)`.
TAPEGRAD_API Initializer glorot_uniform(const GainOptions& options = {});
TAPEGRAD_API Initializer glorot_normal(const GainOptions& options = {});

/// A variance of `2 / fan_in`.
TAPEGRAD_API Initializer he_uniform(const GainOptions& options = {});
TAPEGRAD_API Initializer he_normal(const GainOptions& options = {});

/// A variance of `1 / fan_in`.
TAPEGRAD_API Initializer lecun_uniform(const GainOptions& options = {});
TAPEGRAD_API Initializer lecun_normal(const GainOptions& options = {});

/// A random matrix whose rows or columns, whichever are fewer, are orthonormal. All axes but the last count as rows.
TAPEGRAD_API Initializer orthogonal(const GainOptions& options = {});

struct IdentityOptions {
  /// What is on the diagonal.
  double gain = 1;
};

/// A matrix with the gain on its diagonal and zeros elsewhere.
TAPEGRAD_API Initializer identity(const IdentityOptions& options = {});

}  // namespace initializers
}  // namespace tapegrad::nn
