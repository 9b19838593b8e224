// The vocabulary of functors, for single numbers. A back end's vector type offers the same, found by ADL.
#pragma once

#include <cmath>
#include <concepts>
#include <limits>

#include <tapegrad/core/dtype.hpp>

#include "device/formulas/portable.hpp"

namespace tapegrad::kernel {

using std::abs, std::copysign, std::fmod, std::nextafter, std::signbit;
using std::acos, std::asin, std::atan, std::atan2, std::cos, std::hypot, std::sin, std::tan;
using std::acosh, std::asinh, std::atanh, std::cosh, std::sinh, std::tanh;
using std::ceil, std::floor, std::rint, std::trunc;
using std::erf, std::erfc;
using std::exp, std::expm1, std::log, std::log10, std::log1p, std::log2, std::pow, std::sqrt;

template <detail::Arithmetic T>
TAPEGRAD_PORTABLE T select(bool condition, T a, T b) {
  return condition ? a : b;
}

TAPEGRAD_PORTABLE inline bool either(bool a, bool b) { return a || b; }
TAPEGRAD_PORTABLE inline bool both(bool a, bool b) { return a && b; }

template <detail::Arithmetic T>
TAPEGRAD_PORTABLE bool is_nan(T x) {
  if constexpr (std::floating_point<T>) return std::isnan(x);
  return false;
}

TAPEGRAD_PORTABLE constexpr auto larger(detail::Arithmetic auto a, decltype(a) b) {
  return select(either(a >= b, is_nan(a)), a, b);
}
TAPEGRAD_PORTABLE constexpr auto smaller(detail::Arithmetic auto a, decltype(a) b) {
  return select(either(a <= b, is_nan(a)), a, b);
}

/// One element of `cast`.
template <class To, class From>
TAPEGRAD_PORTABLE To convert(From x) {
  if constexpr (std::same_as<To, bool>) {
    return x != From{};
  } else if constexpr (std::floating_point<From> && std::integral<To>) {
    using Limits = std::numeric_limits<To>;
    // With no branch around the conversion, compilers vectorize it.
    const bool above = x >= static_cast<From>(Limits::max());
    const From bounded = x > static_cast<From>(Limits::min()) ? x : static_cast<From>(Limits::min());
    const auto whole = static_cast<To>((above | is_nan(x)) ? From{} : bounded);
    return above ? Limits::max() : whole;
  } else {
    return static_cast<To>(x);
  }
}

}  // namespace tapegrad::kernel
