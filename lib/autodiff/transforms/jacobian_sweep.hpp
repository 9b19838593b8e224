// The one loop behind every Jacobian and Hessian, in C++, in C and in the command: a pass for each row or column,
// with many of those batched into one.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "autodiff/reverse/tape.hpp"
#include "autodiff/rules.hpp"

namespace tapegrad::detail {

struct JacobianRequest {
  std::string_view op;
  std::span<const Tensor> targets;
  std::span<const Source> sources;
  /// Unless this is 1, it is the length of the first axis of each target and source, and each row of a target is
  /// differentiated by the same row of a source only.
  std::int64_t rows = 1;
  Unconnected unconnected = Unconnected::zero;
  /// Whether to use forward mode where that takes fewer passes. An unconnected source then gives zeros.
  bool allows_forward_mode = false;
  /// Which pairs to find, by their places in the two lists. By default, all.
  std::function<bool(std::size_t target, std::size_t source)> wants = {};
  RowCallbacks callbacks = {};
};

/// A block for each target and source, in row-major order. Its shape is [rows, elements in a row of the target,
/// elements in a row of the source]. It is undefined if it is not wanted, or under `Unconnected::none`. Reverse mode
/// spends a tape that is not persistent.
Derivatives sweep_jacobians(Tape& tape, const JacobianRequest& request);

}  // namespace tapegrad::detail
