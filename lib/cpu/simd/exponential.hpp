// The part that exp, expm1 and tanh share.
#pragma once

#include <array>
#include <bit>
#include <limits>
#include <numbers>

#include "cpu/simd/vector.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {

/// `exp(x)` as `power * (1 + excess)`, where `power` is a power of two and `excess` is right to its last digits. It
/// holds while the result is a normal number.
template <class T>
struct Exponential {
  explicit Exponential(Vector<T> x) {
    using V = Vector<T>;
    using Limits = std::numeric_limits<T>;
    // Adding this rounds to a whole number, and leaves that in the lowest bits with an exponent's bias.
    constexpr T shifter = T(1.5) / Limits::epsilon() + (Limits::max_exponent - 1);
    const V shifted = multiply_add(x, V(std::numbers::log2e), V(shifter));
    const V doublings = shifted - shifter;
    using Bits = decltype(x.raw() < x.raw());
    power = typename V::Batch(
        std::bit_cast<typename V::Register>(std::bit_cast<Bits>(shifted.raw()) << (Limits::digits - 1)));

    // The head of ln 2 has so few digits that its multiples are exact.
    constexpr T head = sizeof(T) == 4 ? T(0x1.62e4p-1) : T(0x1.62e42fee00000p-1);
    constexpr T tail = sizeof(T) == 4 ? T(0x1.7f7d1cf79abcap-20) : T(0x1.a39ef35793c76p-33);
    const V rest = multiply_add(doublings, V(-tail), multiply_add(doublings, V(-head), x));

    V series = taylor.back();
#pragma GCC unroll 16
    for (std::size_t degree = taylor.size() - 2; degree >= 2; --degree)
      series = multiply_add(series, rest, V(taylor[degree]));
    excess = multiply_add(series, rest * rest, rest);
  }

  Vector<T> value() const { return multiply_add(power, excess, power); }
  Vector<T> less_one() const { return multiply_add(power, excess, power - 1); }

  Vector<T> power, excess;

 private:
  static constexpr auto taylor = [] {
    std::array<double, sizeof(T) == 4 ? 8 : 14> terms{1};
    for (std::size_t degree = 1; degree < terms.size(); ++degree) terms[degree] = terms[degree - 1] / double(degree);
    return terms;
  }();
};

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
