// Elementary functions of vectors: xsimd's where they are accurate, and SLEEF's elsewhere.
#pragma once

#include <limits>

#include "cpu/simd/vector.hpp"

// After xsimd, which brings in the intrinsics that it needs.
#include <sleef.h>

#if defined(__AVX512BW__)
#define TAPEGRAD_SLEEF_FLOAT(name, accuracy) Sleef_##name##f16_##accuracy##avx512f
#define TAPEGRAD_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d8_##accuracy##avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define TAPEGRAD_SLEEF_FLOAT(name, accuracy) Sleef_##name##f8_##accuracy##avx2
#define TAPEGRAD_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d4_##accuracy##avx2
#elif defined(__SSE2__)
#define TAPEGRAD_SLEEF_FLOAT(name, accuracy) Sleef_##name##f4_##accuracy##sse2
#define TAPEGRAD_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d2_##accuracy##sse2
#else
#define TAPEGRAD_SLEEF_FLOAT(name, accuracy) Sleef_##name##f4_##accuracy##advsimd
#define TAPEGRAD_SLEEF_DOUBLE(name, accuracy) Sleef_##name##d2_##accuracy##advsimd
#endif

#define TAPEGRAD_SLEEF(name, accuracy)                                             \
  template <class T>                                                               \
  Vector<T> name(Vector<T> x, std::same_as<Vector<T>> auto... more) {              \
    using Batch = typename Vector<T>::Batch;                                       \
    if constexpr (sizeof(T) == 4) {                                                \
      return Batch(TAPEGRAD_SLEEF_FLOAT(name, accuracy)(x.raw(), more.raw()...));  \
    } else {                                                                       \
      return Batch(TAPEGRAD_SLEEF_DOUBLE(name, accuracy)(x.raw(), more.raw()...)); \
    }                                                                              \
  }

namespace tapegrad::cpu::TAPEGRAD_ISA {

namespace sleef {
TAPEGRAD_SLEEF(exp, u10)
TAPEGRAD_SLEEF(log, u10)
TAPEGRAD_SLEEF(sin, u10)
TAPEGRAD_SLEEF(cos, u10)
}  // namespace sleef

using sleef::cos, sleef::sin;

// Each lane takes its own route below, so that no result depends on its neighbours.

template <class T>
Vector<T> exp(Vector<T> x) {
  // xsimd overflows early and flushes subnormal results. Far enough below, as under a mask, zero is right again.
  constexpr T safe = sizeof(T) == 4 ? 87 : 708;
  constexpr T vanishing = sizeof(T) == 4 ? -105 : -746;
  const Vector<T> quick = xsimd::exp(x.lanes);
  const Mask<T> extreme = both(abs(x) > safe, x > vanishing);
  return any(extreme) ? select(extreme, sleef::exp(x), quick) : quick;
}

template <class T>
Vector<T> log(Vector<T> x) {
  const Vector<T> quick = xsimd::log(x.lanes);
  if constexpr (sizeof(T) == 4) return quick;
  // In float64, xsimd is wrong on subnormals.
  const Mask<T> tiny = abs(x) < std::numeric_limits<T>::min();
  return any(tiny) ? select(tiny, sleef::log(x), quick) : quick;
}

template <class T>
Vector<T> tanh(Vector<T> x) {
  return xsimd::tanh(x.lanes);
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
