#pragma once

#include <optional>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Moves the mean in `slot` by `share` of the way to `square(gradient) + epsilon`, or to the mean of that along `axis`,
/// and gives its root. Like a fused rule's, the slot holds a large mean as kernel/squares.hpp says.
Tensor moving_root_mean_square(Tensor& slot, const Tensor& gradient, double share, double epsilon = 0,
                               std::optional<int> axis = {});

}  // namespace tapegrad::detail
