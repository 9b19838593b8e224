#pragma once

#include "kernel/functors/arithmetic.hpp"

namespace tapegrad::kernel {
inline namespace math {

struct Exp : Transcendental<1> {
  static auto of(auto x) { return exp(x); }
};

struct Log : Transcendental<1> {
  static auto of(auto x) { return log(x); }
};

struct Sqrt : Functor<1, Takes::floats> {
  static auto of(auto x) { return sqrt(x); }
};

struct Tanh : Transcendental<1> {
  static auto of(auto x) { return tanh(x); }
};

struct TanhChain : Functor<2, Takes::floats> {
  template <class V>
  static V of(V incoming, V y) {
    return AbsorbingMultiply::of(incoming, V(1) - y * y);
  }
};

using List = FunctorList<Family::math, Exp, Log, Sqrt, Tanh, TanhChain>;
List family_of(List::Member member);

}  // namespace math
}  // namespace tapegrad::kernel
