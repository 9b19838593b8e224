#pragma once

#include "device/formulas/functor.hpp"
#include "device/formulas/scalar_special.hpp"

namespace tapegrad::kernel {
inline namespace special {

struct Erf : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return erf(x); }
};

struct Erfc : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return erfc(x); }
};

struct Lgamma : Transcendental<1, Form::scalar> {
  TAPEGRAD_PORTABLE static double of(double x) { return log_gamma(x); }
};

struct Polygamma : Transcendental<2, Form::scalar> {
  // Clang flattens only one level of calls, and a kernel must not leave an out-of-line function that other builds could
  // share.
  [[gnu::always_inline]] TAPEGRAD_PORTABLE static double of(double order, double x) {
    return polygamma_of(static_cast<int>(order), x);
  }
};

struct Xlogy : Transcendental<2> {
  template <class V>
  TAPEGRAD_PORTABLE static V of(V x, V y) {
    return select(both(x == V(0), !is_nan(y)), V(0), x * log(y));
  }
};

using List = FunctorList<Family::special, Erf, Erfc, Lgamma, Polygamma, Xlogy>;
List family_of(List::Member member);

}  // namespace special
}  // namespace tapegrad::kernel
