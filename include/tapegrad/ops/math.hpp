// Elementary functions at each element of a floating tensor.
#pragma once

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// e to the power `x`.
TAPEGRAD_API Tensor exp(Tensor x);

/// `exp(x) - 1`, accurate near 0.
TAPEGRAD_API Tensor expm1(Tensor x);

/// The natural logarithm.
TAPEGRAD_API Tensor log(Tensor x);

/// `log(1 + x)`, accurate near 0.
TAPEGRAD_API Tensor log1p(Tensor x);

/// The logarithm to base 2.
TAPEGRAD_API Tensor log2(Tensor x);

/// The logarithm to base 10.
TAPEGRAD_API Tensor log10(Tensor x);

/// `log(exp(a) + exp(b))`, without overflow. An operand of minus infinity gets no gradient.
TAPEGRAD_API Tensor logaddexp(const Operand& a, const Operand& b);

/// `base` to the power `exponent`, where 0 to the 0 is 1. It takes integers too, unless an exponent is negative. The
/// slope by the exponent is 0 wherever the base is negative.
TAPEGRAD_API Tensor pow(const Operand& base, const Operand& exponent);

/// The square root.
TAPEGRAD_API Tensor sqrt(Tensor x);

/// `1 / sqrt(x)`.
TAPEGRAD_API Tensor rsqrt(Tensor x);

/// The hyperbolic tangent.
TAPEGRAD_API Tensor tanh(Tensor x);

}  // namespace tapegrad
