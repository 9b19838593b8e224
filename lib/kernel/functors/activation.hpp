#pragma once

#include "kernel/functors/arithmetic.hpp"

namespace tapegrad::kernel {
inline namespace activation {

struct Sigmoid : Transcendental<1> {
  template <class V>
  static V of(V x) {
    // The exponential is at most 1, so nothing overflows and tiny results keep their digits.
    const V small = exp(-abs(x));
    return select(x >= V(0), V(1), small) / (V(1) + small);
  }
};

struct SigmoidChain : Functor<2, Takes::floats> {
  template <class V>
  static V of(V incoming, V y) {
    return AbsorbingMultiply::of(incoming, y * (V(1) - y));
  }
};

struct Relu : Functor<1, Takes::numbers> {
  template <class V>
  static V of(V x) {
    return select(x <= V(0), V(0), x);
  }
};

struct ReluChain : Functor<2, Takes::floats> {
  template <class V>
  static V of(V incoming, V y) {
    return select(y > V(0), incoming, V(0));
  }
};

struct Softplus : Transcendental<1> {
  template <class V>
  static V of(V x) {
    return Relu::of(x) + log1p(exp(-abs(x)));
  }
};

struct SoftplusChain : Transcendental<2> {
  static auto of(auto incoming, auto x) { return AbsorbingMultiply::of(incoming, Sigmoid::of(x)); }
};

using List = FunctorList<Family::activation, Sigmoid, SigmoidChain, Relu, ReluChain, Softplus, SoftplusChain>;
List family_of(List::Member member);

}  // namespace activation
}  // namespace tapegrad::kernel
