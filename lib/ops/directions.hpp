#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// The vectors along `axes` scaled to a length of 1, however long or short they are. One of zeros stays so.
Tensor directions(const Tensor& x, const Axes& axes);

}  // namespace tapegrad::detail
