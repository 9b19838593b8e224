// The functions of <math.h> that ONNX lacks, or that ONNX Runtime has only in float32. Each keeps its relative
// accuracy.
#include <cmath>
#include <numbers>

#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/special.hpp>
#include <tapegrad/ops/trigonometry.hpp>

#include "export/compositions/composition.hpp"
#include "ops/op.hpp"

namespace tapegrad::exporter {
namespace {

using In = const Tensor&;
using std::numbers::ln2;
using std::numbers::pi;

// Beyond this, adding 1 to a square changes nothing.
constexpr double large = 1e9;

// In these two, the rounding error of `u` cancels in the quotient.
Tensor log_of_one_plus(In x) {
  const Tensor u = 1 + x;
  return where(u == 1 || isinf(u), where(x < -1, NAN, x), log(u) * (x / (u - 1)));
}

Tensor exp_minus_one(In x) {
  const Tensor u = exp(x);
  return where(u == 1, x, where(abs(x) < 1, (u - 1) * (x / log(u)), u - 1));
}

// exp(|x|) / 2, which overflows later than exp(|x|) does.
Tensor half_exp(In x) {
  const Tensor root = exp(abs(x) * 0.5);
  return 0.5 * root * root;
}

// The angle from the float32 estimate to the true one is so small that it equals its tangent.
Tensor arctangent(In given) {
  const Tensor x = clip(given, -1e30, 1e30);
  const Tensor estimate = cast(atan(cast(x, float32)), float64);
  const Tensor sine = sin(estimate), cosine = cos(estimate);
  return estimate + (x * cosine - sine) / (cosine + x * sine);
}

Tensor angle_of(In y, In x) {
  const Tensor rise = abs(y), run = abs(x);
  const Tensor acute = atan(where(rise == run, minimum(rise, 1) / where(rise == 0, 1, minimum(run, 1)), rise / run));
  return copysign(where(signbit(x), pi - acute, acute), y);
}

Tensor hypotenuse(In a, In b) {
  const Tensor longer = maximum(abs(a), abs(b)), shorter = minimum(abs(a), abs(b));
  return where(isinf(a) || isinf(b), HUGE_VAL, longer * sqrt(1 + square(divide_no_nan(shorter, longer))));
}

// (1 + 2z) exp(z²) erfc(z) is smooth in t = (z - 4) / (z + 4), so a short Chebyshev series fits it until erfc
// underflows.
Tensor upper_tail(In magnitude) {
  constexpr double middle = 4, last = 28, last_t = (last - middle) / (last + middle);
  const int terms = magnitude.dtype() == float32 ? 11 : 24;
  const auto coefficient = [terms](int order) {
    long double total = 0;
    for (int point = 0; point < terms; ++point) {
      const long double angle = std::numbers::pi_v<long double> * (point + 0.5L) / terms;
      const long double t = (std::cos(angle) + 1) * (last_t + 1) / 2 - 1, z = middle * (1 + t) / (1 - t);
      total += (1 + 2 * z) * std::exp(z * z) * std::erfc(z) * std::cos(order * angle);
    }
    return static_cast<double>(total * (order == 0 ? 1 : 2) / terms);
  };
  const Tensor z = minimum(magnitude, last);
  const Tensor twice = z / (z + middle) * (8 / (last_t + 1)) - 2;
  Tensor next = full({}, coefficient(terms - 1), z.dtype()), after = zeros_like(next);
  for (int order = terms - 2; order > 0; --order)
    after = std::exchange(next, twice * next - after + coefficient(order));
  return (0.5 * twice * next - after + coefficient(0)) / (1 + 2 * z) * exp(-square(z));
}

Tensor error_function(In x) {
  constexpr int terms = 13;
  const Tensor squared = square(x);
  Tensor series = zeros({}, x.dtype());
  for (int order = terms; order >= 0; --order) series = 1.0 / (2 * order + 1) - series * squared / (order + 1);
  return where(squared < 0.25, 2 * std::numbers::inv_sqrtpi * x * series, copysign(1 - upper_tail(abs(x)), x));
}

}  // namespace

Compositions transcendental_compositions() {
  return {
      {"log1p", log_of_one_plus},
      {"expm1", exp_minus_one},
      {"log2", [](In x) { return cast(log(cast(x, float64)) / ln2, x.dtype()); }},
      {"log10", [](In x) { return cast(log(cast(x, float64)) / std::numbers::ln10, x.dtype()); }},
      {"tan", [](In x) { return sin(x) / cos(x); }},
      {"atan", arctangent},
      {"atan2", angle_of},
      {"asin", [](In x) { return atan(x / sqrt((1 - x) * (1 + x))); }},
      {"acos", [](In x) { return 2 * atan(sqrt(1 - x) / sqrt(1 + x)); }},
      {"hypot", hypotenuse},
      {"cosh", [](In x) { return half_exp(x) + 0.25 / half_exp(x); }},
      {"sinh",
       [](In x) {
         const Tensor rise = expm1(abs(x));
         return copysign(where(rise > large, half_exp(x), 0.5 * (rise + rise / (rise + 1))), x);
       }},
      {"asinh",
       [](In x) {
         const Tensor size = abs(x), squared = square(x);
         return copysign(where(size > large, log(size) + ln2, log1p(size + squared / (1 + sqrt(1 + squared)))), x);
       }},
      {"acosh", [](In x) { return where(x > large, log(x) + ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1))); }},
      {"atanh", [](In x) { return 0.5 * (log1p(x) - log1p(-x)); }},
      {"erf", error_function},
      {"erfc",
       [](In x) {
         const Tensor tail = upper_tail(abs(x));
         return where(x < 0, 2 - tail, tail);
       }},
  };
}

}  // namespace tapegrad::exporter
