#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// `incoming` times the Jacobian of a softmax along `axis` that gave `y`. That is symmetric, so it serves both modes.
Tensor softmax_chain(std::string_view op, const Tensor& incoming, const Tensor& y, int axis);

}  // namespace tapegrad::detail
