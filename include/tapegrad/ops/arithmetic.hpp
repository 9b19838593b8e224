// Arithmetic at each element. Operands broadcast as in NumPy and must agree in dtype. Integers wrap on overflow.
#pragma once

#include <utility>

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// `a + b`.
TAPEGRAD_API Tensor add(const Operand& a, const Operand& b);

/// `a - b`.
TAPEGRAD_API Tensor subtract(const Operand& a, const Operand& b);

/// `a * b`.
TAPEGRAD_API Tensor multiply(const Operand& a, const Operand& b);

/// `a * b`, but zero wherever either is zero, even beside an infinity or NaN. So are its derivatives.
TAPEGRAD_API Tensor absorbing_multiply(const Operand& a, const Operand& b);

/// `a / b`, for floating operands.
TAPEGRAD_API Tensor divide(const Operand& a, const Operand& b);

/// `a / b`, but zero, with zero derivatives, wherever `b` is zero.
TAPEGRAD_API Tensor divide_no_nan(const Operand& a, const Operand& b);

/// `a / b` rounded down. An integer divisor of zero is an error.
TAPEGRAD_API Tensor floor_divide(const Operand& a, const Operand& b);

/// What `floor_divide` leaves over, with the sign of `b`. An integer divisor of zero is an error.
TAPEGRAD_API Tensor remainder(const Operand& a, const Operand& b);

/// The larger of the two, or NaN if either is. At a tie, `a` gets the whole gradient.
TAPEGRAD_API Tensor maximum(const Operand& a, const Operand& b);

/// The smaller of the two, or NaN if either is. At a tie, `a` gets the whole gradient.
TAPEGRAD_API Tensor minimum(const Operand& a, const Operand& b);

/// `minimum(maximum(x, low), high)`. At either bound, `x` gets the whole gradient.
TAPEGRAD_API Tensor clip(const Operand& x, const Operand& low, const Operand& high);

/// `+x`: the same numbers under a fresh identity.
TAPEGRAD_API Tensor positive(const Tensor& x);

/// `-x`.
TAPEGRAD_API Tensor negative(Tensor x);

/// `x * x`.
TAPEGRAD_API Tensor square(Tensor x);

/// `1 / x`, for a floating tensor.
TAPEGRAD_API Tensor reciprocal(Tensor x);

/// The magnitude, with a slope of 0 at 0.
TAPEGRAD_API Tensor abs(Tensor x);

/// -1, 0 or 1 as `x` is negative, zero or positive, and NaN for NaN.
TAPEGRAD_API Tensor sign(Tensor x);

/// The magnitude of `a` with the sign bit of `b`, for floating operands.
TAPEGRAD_API Tensor copysign(const Operand& a, const Operand& b);

/// The floating number next to `a` in the direction of `b`. Its slope is 1 by `a` and 0 by `b`.
TAPEGRAD_API Tensor nextafter(const Operand& a, const Operand& b);

/// The functions above, as operators.
inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator+(const Tensor& x) { return positive(x); }
inline Tensor operator-(Tensor x) { return negative(std::move(x)); }

/// These rebind `a` to the result. Its other copies keep their value, and so does `a` if the op throws.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = add(std::move(a), b); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = subtract(std::move(a), b); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = multiply(std::move(a), b); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = divide(std::move(a), b); }
inline Tensor& operator%=(Tensor& a, const Operand& b) { return a = remainder(std::move(a), b); }

}  // namespace tapegrad
