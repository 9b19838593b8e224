#pragma once

#include <span>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// `stack` of one or more parts that are known to agree in shape and dtype. `axis` counts from 0.
Tensor stack_alike(std::span<const Tensor> parts, int axis);

/// Likewise `concatenate`, of parts that are known to differ only along `axis`.
Tensor concatenate_alike(std::span<const Tensor> parts, int axis);

}  // namespace tapegrad::detail
