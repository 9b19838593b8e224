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

/// `a * b`, but zero wherever either is zero, even beside an infinity or NaN. The chain rule multiplies with it.
TAPEGRAD_API Tensor absorbing_multiply(const Operand& a, const Operand& b);

/// `a / b`, for floating operands.
TAPEGRAD_API Tensor divide(const Operand& a, const Operand& b);

/// `a / b` rounded down. An integer divisor of zero is an error.
TAPEGRAD_API Tensor floor_divide(const Operand& a, const Operand& b);

/// What `floor_divide` leaves over, with the sign of `b`. An integer divisor of zero is an error.
TAPEGRAD_API Tensor remainder(const Operand& a, const Operand& b);

/// The larger of the two, or NaN if either is. At a tie, `a` gets the whole gradient.
TAPEGRAD_API Tensor maximum(const Operand& a, const Operand& b);

/// The smaller of the two, or NaN if either is. At a tie, `a` gets the whole gradient.
TAPEGRAD_API Tensor minimum(const Operand& a, const Operand& b);

/// `-x`.
TAPEGRAD_API Tensor negative(Tensor x);

/// `x * x`.
TAPEGRAD_API Tensor square(Tensor x);

inline Tensor operator+(const Operand& a, const Operand& b) { return add(a, b); }
inline Tensor operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
inline Tensor operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
inline Tensor operator/(const Operand& a, const Operand& b) { return divide(a, b); }
inline Tensor operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
inline Tensor operator-(Tensor x) { return negative(std::move(x)); }

/// These rebind `a` to the result. Its other copies keep their value.
inline Tensor& operator+=(Tensor& a, const Operand& b) { return a = add(std::move(a), b); }
inline Tensor& operator-=(Tensor& a, const Operand& b) { return a = subtract(std::move(a), b); }
inline Tensor& operator*=(Tensor& a, const Operand& b) { return a = multiply(std::move(a), b); }
inline Tensor& operator/=(Tensor& a, const Operand& b) { return a = divide(std::move(a), b); }

}  // namespace tapegrad
