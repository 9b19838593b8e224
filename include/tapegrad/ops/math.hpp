// Elementary functions at each element of a floating tensor.
#pragma once

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// e to the power `x`.
TAPEGRAD_API Tensor exp(Tensor x);

/// The natural logarithm.
TAPEGRAD_API Tensor log(Tensor x);

/// The square root.
TAPEGRAD_API Tensor sqrt(Tensor x);

/// The hyperbolic tangent.
TAPEGRAD_API Tensor tanh(Tensor x);

}  // namespace tapegrad
