#pragma once

#include "device/formulas/functor.hpp"

namespace tapegrad::kernel {
inline namespace comparison {

using Comparison = Functor<2, Takes::anything, Form::predicate>;

struct Equal : Comparison {
  TAPEGRAD_PORTABLE static bool of(auto a, auto b) { return a == b; }
};

struct NotEqual : Comparison {
  TAPEGRAD_PORTABLE static bool of(auto a, auto b) { return a != b; }
};

struct Less : Comparison {
  TAPEGRAD_PORTABLE static bool of(auto a, auto b) { return a < b; }
};

struct LessEqual : Comparison {
  TAPEGRAD_PORTABLE static bool of(auto a, auto b) { return a <= b; }
};

struct Greater : Comparison {
  TAPEGRAD_PORTABLE static bool of(auto a, auto b) { return a > b; }
};

struct GreaterEqual : Comparison {
  TAPEGRAD_PORTABLE static bool of(auto a, auto b) { return a >= b; }
};

struct LogicalAnd : Functor<2, Takes::booleans> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return a & b; }
};

struct LogicalOr : Functor<2, Takes::booleans> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return a | b; }
};

struct LogicalNot : Functor<1, Takes::booleans> {
  TAPEGRAD_PORTABLE static auto of(auto x) { return x ^ 1; }
};

struct Where : Functor<3, Takes::anything, Form::selection> {
  TAPEGRAD_PORTABLE static auto of(auto condition, auto a, auto b) { return condition != 0 ? a : b; }
};

struct LogicalXor : Functor<2, Takes::booleans> {
  TAPEGRAD_PORTABLE static auto of(auto a, auto b) { return a ^ b; }
};

struct IsNan : Functor<1, Takes::anything, Form::predicate> {
  TAPEGRAD_PORTABLE static bool of(auto x) { return is_nan(x); }
};

struct IsInf : Functor<1, Takes::anything, Form::predicate> {
  TAPEGRAD_PORTABLE static bool of(std::integral auto /*x*/) { return false; }
  template <std::floating_point T>
  TAPEGRAD_PORTABLE static bool of(T x) {
    return abs(x) == T(HUGE_VAL);
  }
};

struct IsFinite : Functor<1, Takes::anything, Form::predicate> {
  TAPEGRAD_PORTABLE static bool of(std::integral auto /*x*/) { return true; }
  template <std::floating_point T>
  TAPEGRAD_PORTABLE static bool of(T x) {
    return abs(x) < T(HUGE_VAL);
  }
};

struct Signbit : Functor<1, Takes::floats, Form::predicate> {
  TAPEGRAD_PORTABLE static bool of(auto x) { return signbit(x); }
};

using List = FunctorList<Family::comparison, Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, LogicalAnd,
                         LogicalOr, LogicalNot, Where, LogicalXor, IsNan, IsInf, IsFinite, Signbit>;
List family_of(List::Member member);

}  // namespace comparison
}  // namespace tapegrad::kernel
