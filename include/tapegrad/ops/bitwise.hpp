// Logic on the bits of integers and booleans. Operands broadcast as in NumPy and must agree in dtype.
#pragma once

#include <utility>

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// `a & b`.
TAPEGRAD_API Tensor bitwise_and(const Operand& a, const Operand& b);

/// `a | b`.
TAPEGRAD_API Tensor bitwise_or(const Operand& a, const Operand& b);

/// `a ^ b`.
TAPEGRAD_API Tensor bitwise_xor(const Operand& a, const Operand& b);

/// `~x`, which for booleans is `!x`.
TAPEGRAD_API Tensor bitwise_invert(Tensor x);

/// The integer `x` times 2 to the `count`, wrapped. A count below 0 or past the last bit shifts every bit out.
TAPEGRAD_API Tensor bitwise_left_shift(const Operand& x, const Operand& count);

/// The integer `x` over 2 to the `count`, rounded down. A count below 0 or past the last bit shifts every bit out.
TAPEGRAD_API Tensor bitwise_right_shift(const Operand& x, const Operand& count);

/// The functions above, as operators.
inline Tensor operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
inline Tensor operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
inline Tensor operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
inline Tensor operator~(Tensor x) { return bitwise_invert(std::move(x)); }

}  // namespace tapegrad
