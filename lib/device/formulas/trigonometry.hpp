#pragma once

#include "device/formulas/functor.hpp"

namespace tapegrad::kernel {
inline namespace trigonometry {

struct Sin : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return sin(x); }
};

struct Cos : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return cos(x); }
};

struct Tan : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return tan(x); }
};

struct Asin : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return asin(x); }
};

struct Acos : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return acos(x); }
};

struct Atan : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return atan(x); }
};

struct Atan2 : Transcendental<2> {
  TAPEGRAD_PORTABLE static auto of(auto y, auto x) { return atan2(y, x); }
};

struct Hypot : Transcendental<2> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return hypot(a, b); }
};

struct Sinh : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return sinh(x); }
};

struct Cosh : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return cosh(x); }
};

struct Asinh : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return asinh(x); }
};

struct Acosh : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return acosh(x); }
};

struct Atanh : Transcendental<1> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return atanh(x); }
};

using List =
    FunctorList<Family::trigonometry, Sin, Cos, Tan, Asin, Acos, Atan, Atan2, Hypot, Sinh, Cosh, Asinh, Acosh, Atanh>;
List family_of(List::Member member);

}  // namespace trigonometry
}  // namespace tapegrad::kernel
