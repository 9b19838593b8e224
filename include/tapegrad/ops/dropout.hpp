#pragma once

#include <optional>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/random.hpp>

namespace tapegrad {

struct DropoutOptions {
  /// The shape of the mask, which must broadcast to that of `x`. Elements along an axis of length 1 share their fate.
  std::optional<Shape> noise_shape = {};
  /// What to draw from, if not the default generator.
  std::optional<random::Generator> generator = {};
};

/// Sets each element to 0 with the probability `rate`, and divides the others by `1 - rate`.
TAPEGRAD_API Tensor dropout(const Tensor& x, double rate, const DropoutOptions& options = {});

}  // namespace tapegrad
