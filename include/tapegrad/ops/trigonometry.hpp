// Circular and hyperbolic functions at each element of a floating tensor. Angles are in radians. math.hpp has `tanh`.
#pragma once

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// The sine.
TAPEGRAD_API Tensor sin(Tensor x);

/// The cosine.
TAPEGRAD_API Tensor cos(Tensor x);

/// The tangent.
TAPEGRAD_API Tensor tan(Tensor x);

/// The inverse sine, from -pi/2 to pi/2.
TAPEGRAD_API Tensor asin(Tensor x);

/// The inverse cosine, from 0 to pi.
TAPEGRAD_API Tensor acos(Tensor x);

/// The inverse tangent, from -pi/2 to pi/2.
TAPEGRAD_API Tensor atan(Tensor x);

/// The angle of the point (x, y), from -pi to pi. Its slopes at the origin are 0.
TAPEGRAD_API Tensor atan2(const Operand& y, const Operand& x);

/// `sqrt(a * a + b * b)`, without overflow or underflow. Its slopes at the origin are 0.
TAPEGRAD_API Tensor hypot(const Operand& a, const Operand& b);

/// The hyperbolic sine.
TAPEGRAD_API Tensor sinh(Tensor x);

/// The hyperbolic cosine.
TAPEGRAD_API Tensor cosh(Tensor x);

/// The inverse hyperbolic sine.
TAPEGRAD_API Tensor asinh(Tensor x);

/// The inverse hyperbolic cosine, for `x` from 1 up.
TAPEGRAD_API Tensor acosh(Tensor x);

/// The inverse hyperbolic tangent, for `x` from -1 to 1.
TAPEGRAD_API Tensor atanh(Tensor x);

}  // namespace tapegrad
