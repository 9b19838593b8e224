#pragma once

#include <optional>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Updates the moving average in `slot` as `(1 - share) * slot + share * (square(gradient) + epsilon)`, and returns its
/// square root. With an `axis`, the squares are first averaged along it. As with the fused rules, a very large average
/// is stored in the scaled form of device/formulas/squares.hpp.
Tensor moving_root_mean_square(Tensor& slot, const Tensor& gradient, double share, double epsilon = 0,
                               std::optional<int> axis = {});

}  // namespace tapegrad::detail
