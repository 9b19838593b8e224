// Special functions of vectors.
#pragma once

#include <array>

#include "cpu/simd/vector_math.hpp"
#include "kernel/scalar_special.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {

namespace sleef {
TAPEGRAD_SLEEF(erfc, u15)
}  // namespace sleef

using sleef::erfc;

/// The normal distribution's mass above x is `exp(-x^2 / 2) * P((x - pivot) / (x + pivot)) / (x + pivot)`, where P is
/// a Chebyshev fit for x from 0 to `last`, past which the mass underflows. The highest power comes first.
template <class T>
struct NormalTail;

template <>
struct NormalTail<float> {
  static constexpr float pivot = 4, last = 15;
  static constexpr std::array fit{-1.25558386e-4, 1.88996519e-4,  1.56688169e-3, -3.52097282e-3, -7.52540242e-3,
                                  6.04061855e-2,  -1.86523307e-1, 3.87136683e-1, -6.07896594e-1, 7.55285139e-1};
};

template <>
struct NormalTail<double> {
  static constexpr double pivot = 5, last = 39;
  static constexpr std::array fit{
      -1.5877468827473365e-10, 1.753048401408232e-9,   7.663071800760041e-9,   -9.3135609943260591e-9,
      -6.594221662477223e-8,   4.2274993740065348e-8,  4.331410356862585e-7,   -3.3661536810124712e-7,
      -2.7692670959974302e-6,  3.9809021578680411e-6,  1.6681213742042061e-5,  -4.9762814270585805e-5,
      -5.9375728009915864e-5,  5.4489906477312989e-4,  -7.9786939846607011e-4, -2.9933767705085424e-3,
      2.079506679988318e-2,    -6.9118638706310164e-2, 1.6502036617038472e-1,  -3.1353315667130454e-1,
      4.9530561596997641e-1,   -6.653825028900567e-1,  7.6919304975006296e-1};
};

/// `exp(-x * x / 2)` for x from 0 to 64, without the rounding of the square, which the exponential would magnify.
template <class T>
Vector<T> bell(Vector<T> x) {
  // Adding this leaves so few digits that their square is exact.
  constexpr T coarse = sizeof(T) == 4 ? 0x1p17 : 0x1p32;
  const Vector<T> head = x + coarse - coarse;
  const Vector<T> square = x * x;
  const Vector<T> lost = multiply_add(x - head, x + head, head * head - square);
  const Vector<T> rough = exp(square * -0.5);
  return multiply_add(lost * -0.5, rough, rough);
}

template <class T>
kernel::NormalAt<Vector<T>> normal_at(Vector<T> x) {
  using Tail = NormalTail<T>;
  const Vector<T> distance = select(abs(x) > Tail::last, Vector<T>(Tail::last), abs(x));
  const Vector<T> inverse = 1 / (distance + Tail::pivot);
  const Vector<T> ratio = multiply_add(distance + distance, inverse, Vector<T>(-1));
  const Vector<T> fit = polynomial(ratio, Tail::fit);
  const Vector<T> height = bell(distance);
  const Vector<T> tail = fit * inverse * height;
  return {select(x > 0, 1 - tail, tail), height * kernel::normal_peak};
}

template <class T>
Vector<T> erf(Vector<T> x) {
  // In float64, xsimd is off by up to 68 units in the last place, and SLEEF is slow.
  if constexpr (sizeof(T) == 4) return xsimd::erf(x.lanes);
  constexpr auto taylor = series<18>([](int n) {
    return (n % 2 == 0 ? 2 : -2) * std::numbers::inv_sqrtpi / (factorial(n) * (2 * n + 1)) - (n == 0 ? 1 : 0);
  });
  const Vector<T> near = multiply_add(x, polynomial(x * x, taylor), x);
  const Mask<T> is_near = abs(x) < 1;
  if (!any(!is_near)) return near;
  // From 6 on the result rounds to 1, and the tail would only become subnormal.
  const Vector<T> tail = normal_at(smaller(abs(x), Vector<T>(6)) * -std::numbers::sqrt2).below;
  return select(is_near, near, copysign(1 - 2 * tail, x));
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
