// Ops that join tensors and take them apart.
#pragma once

#include <vector>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// Joins `parts` along `axis`. They must agree in dtype and in every other dimension.
TAPEGRAD_API Tensor concatenate(const std::vector<Tensor>& parts, Axis axis = 0);

}  // namespace tapegrad
