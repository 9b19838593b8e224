// Special functions of vectors.
#pragma once

#include <array>

#include "cpu/simd/vector_math.hpp"
#include "device/formulas/scalar_special.hpp"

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

/// What rounding takes from `x * x`, for x up to 64.
template <class T>
Vector<T> lost_in_square(Vector<T> x) {
#if defined(__FMA__) || defined(__aarch64__)
  return multiply_add(x, x, -(x * x));
#else
  // Adding this leaves so few digits that their square is exact.
  constexpr T coarse = sizeof(T) == 4 ? 0x1p17 : 0x1p32;
  const Vector<T> head = x + coarse - coarse;
  return (x - head) * (x + head) + (head * head - x * x);
#endif
}

template <class T>
kernel::NormalAt<Vector<T>> normal_at(Vector<T> x) {
  using Tail = NormalTail<T>;
  const Vector<T> distance = at_most(abs(x), Tail::last);
  const Vector<T> inverse = 1 / (distance + Tail::pivot);
  const Vector<T> fit = polynomial(multiply_add(distance + distance, inverse, Vector<T>(-1)), Tail::fit);
  // The bell is lifted clear of the subnormal numbers, and mended for the rounding of the square, which it magnifies.
  const Vector<T> lifted = Exponential<T, 100>(distance * distance * -0.5).value();
  const Vector<T> mended = multiply_add(lost_in_square(distance), Vector<T>(-0x1p-101), Vector<T>(0x1p-100));
  const Vector<T> tail = fit * inverse * mended * lifted;
  return {select(x > 0, 1 - tail, tail), mended * kernel::normal_peak * lifted};
}

inline Vector<float> erf(Vector<float> x) { return xsimd::erf(x.lanes); }

// Here xsimd is off by up to 68 units in the last place, and SLEEF is slow. Both fits are for the least error in erf.
inline Vector<double> erf(Vector<double> x) {
  using V = Vector<double>;
  // erf(x) / x - 1, in x^2 up to 1.
  constexpr std::array near_fit{-7.800926665318754e-10, 1.3722830974440776e-08,  -1.6209141121968215e-07,
                                1.6447512966435452e-06, -1.4924744266770226e-05, 0.00012055295299028267,
                                -0.0008548325988949563, 0.005223977607407228,    -0.026866170643274154,
                                0.1128379167094524,     -0.3761263890318355,     0.12837916709551256};
  const V near = multiply_add(x, polynomial(x * x, near_fit), x);
  const Mask<double> is_near = abs(x) < 1;
  if (!any(!is_near)) return near;
  // erfc(x) exp(x^2), in (x - 1) / (x + 3) for x from 1 to 6, where erf rounds to 1.
  constexpr std::array far_fit{0.0013173997678855513,  0.001111196287540526, -0.008813375427043663,
                               -0.0020569869268863192, 0.04261903676750564,  -0.022368904789889885,
                               -0.22394703283721087,   0.7239166908586481,   -1.2234841077484089,
                               1.377096922818674,      -1.092848059135614,   0.427583576155807};
  const V reach = at_most(abs(x), 6);
  const V tail = polynomial((reach - 1) / (reach + 3), far_fit) * Exponential<double>(-(reach * reach)).value();
  return select(is_near, near, copysign(1 - tail, x));
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
