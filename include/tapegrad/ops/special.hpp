// Special functions at each element of a floating tensor.
#pragma once

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// The error function.
TAPEGRAD_API Tensor erf(Tensor x);

/// `1 - erf(x)`, accurate where it is small.
TAPEGRAD_API Tensor erfc(Tensor x);

/// The logarithm of the magnitude of the gamma function.
TAPEGRAD_API Tensor lgamma(Tensor x);

/// The derivative of `lgamma`. It is NaN at the negative integers.
TAPEGRAD_API Tensor digamma(Tensor x);

/// The derivative of `digamma` of this `order`, from 0 to 100.
TAPEGRAD_API Tensor polygamma(int order, Tensor x);

/// `x * log(y)`, but 0 wherever `x` is 0 and `y` is not NaN.
TAPEGRAD_API Tensor xlogy(const Operand& x, const Operand& y);

}  // namespace tapegrad
