#pragma once

#include "device/formulas/functor.hpp"

namespace tapegrad::kernel {
inline namespace rounding {

struct Floor : Functor<1, Takes::numbers> {
  TAPEGRAD_PORTABLE static auto of(std::integral auto x) { return x; }
  TAPEGRAD_PORTABLE static auto of(auto x) { return floor(x); }
};

struct Ceil : Functor<1, Takes::numbers> {
  TAPEGRAD_PORTABLE static auto of(std::integral auto x) { return x; }
  TAPEGRAD_PORTABLE static auto of(auto x) { return ceil(x); }
};

struct Trunc : Functor<1, Takes::numbers> {
  TAPEGRAD_PORTABLE static auto of(std::integral auto x) { return x; }
  TAPEGRAD_PORTABLE static auto of(auto x) { return trunc(x); }
};

struct Round : Functor<1, Takes::numbers> {
  TAPEGRAD_PORTABLE static auto of(std::integral auto x) { return x; }
  // Each step is exact, since rint would follow the program's rounding mode.
  TAPEGRAD_PORTABLE static auto of(auto x) {
    using V = decltype(x);
    const V below = floor(abs(x)), rest = abs(x) - below;
    const V even = ceil(below * V(0.5)) * V(2);
    return copysign(select(rest == V(0.5), even, select(rest > V(0.5), below + V(1), below)), x);
  }
};

using List = FunctorList<Family::rounding, Floor, Ceil, Trunc, Round>;
List family_of(List::Member member);

}  // namespace rounding
}  // namespace tapegrad::kernel
