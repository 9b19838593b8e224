// Activation functions.
#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// `1 / (1 + exp(-x))`.
TAPEGRAD_API Tensor sigmoid(Tensor x);

/// `maximum(x, 0)`, with a slope of 0 at 0.
TAPEGRAD_API Tensor relu(Tensor x);

/// `log(1 + exp(x))`, without overflow.
TAPEGRAD_API Tensor softplus(Tensor x);

}  // namespace tapegrad
