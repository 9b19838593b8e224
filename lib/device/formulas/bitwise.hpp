#pragma once

#include <type_traits>

#include "device/formulas/functor.hpp"

namespace tapegrad::kernel {
inline namespace bitwise {

struct BitwiseAnd : Functor<2, Takes::bits> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return a & b; }
};

struct BitwiseOr : Functor<2, Takes::bits> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return a | b; }
};

struct BitwiseXor : Functor<2, Takes::bits> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return a ^ b; }
};

/// Booleans are computed on as bytes, so the op gives them to `LogicalNot`.
struct BitwiseInvert : Functor<1, Takes::integers> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return ~x; }
};

/// Whether C++ defines a shift by `count`.
template <class T>
TAPEGRAD_PORTABLE bool is_within_width(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) < 8 * sizeof(T);
}

struct BitwiseLeftShift : Functor<2, Takes::integers> {
  TAPEGRAD_PORTABLE static auto of(auto x, auto count) { return is_within_width(count) ? x << count : 0; }
};

struct BitwiseRightShift : Functor<2, Takes::integers> {
  template <class T>
  TAPEGRAD_PORTABLE static auto of(T x, T count) {
    return is_within_width(count) ? x >> count : x < T(0) ? -1 : 0;
  }
};

using List =
    FunctorList<Family::bitwise, BitwiseAnd, BitwiseOr, BitwiseXor, BitwiseInvert, BitwiseLeftShift, BitwiseRightShift>;
List family_of(List::Member member);

}  // namespace bitwise
}  // namespace tapegrad::kernel
