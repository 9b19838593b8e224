#include "import/tensorflow/ops/special_values.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <utility>

#include "kernel/scalar_special.hpp"

namespace tapegrad::importer::special_values {
namespace {

using Complex = std::complex<double>;
using kernel::log_gamma;
using std::numbers::inv_sqrtpi, std::numbers::pi, std::numbers::sqrt2;

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
// The slowest sums here take about 8 sqrt(a) terms for a shape parameter a. Past this many, the result is NaN.
constexpr int most_terms = 100'000;

// 1 + r(1) + r(1) r(2) + ..., until the terms no longer count.
template <class Ratio>
auto series(Ratio ratio) {
  using Number = decltype(ratio(1.0));
  Number term = 1;
  Number total = 1;
  for (int k = 1; k < most_terms; ++k) {
    term *= ratio(static_cast<double>(k));
    total += term;
    if (!(std::abs(term) > epsilon / 8 * std::abs(total))) return total;
  }
  return Number(not_a_number);
}

// 1 / (first + a(1) / (b(1) + a(2) / (b(2) + ...))) by Lentz's method, where `part(k)` is the pair a(k), b(k).
template <class Number, class Part>
Number fraction(Number first, Part part) {
  const auto nonzero = [](Number x) { return x == 0.0 ? Number(1e-150) : x; };
  Number value = nonzero(first);
  Number numerators = value;
  Number denominators = 0;
  for (int k = 1; k < most_terms; ++k) {
    const auto [a, b] = part(static_cast<double>(k));
    numerators = nonzero(b + a / numerators);
    denominators = 1.0 / nonzero(b + a * denominators);
    const Number previous = std::exchange(value, value * numerators * denominators);
    const Number change = value - previous;
    // An imaginary part may be a slope, which is tiny and can settle long after the value.
    const bool moving = std::abs(change) > 2 * epsilon * std::abs(value) ||
                        std::abs(std::imag(change)) > 8 * epsilon * std::abs(std::imag(value));
    if (!moving) return 1.0 / value;
  }
  return not_a_number;
}

// The lower and the upper incomplete gamma function, over x^a exp(-x).
template <class Number>
Number lower_gamma_factor(Number a, Number x) {
  return series([&](double k) { return x / (a + k); }) / a;
}
template <class Number>
Number upper_gamma_factor(Number a, Number x) {
  return fraction(x + 1.0 - a, [&](double k) { return std::pair(k * (a - k), x + (2 * k + 1) - a); });
}

bool is_lower_tail(double a, double x) { return x < a + 1; }
double gamma_scale(double a, double x) { return std::exp(a * std::log(x) - x - log_gamma(a)); }

double gamma_share(double a, double x, bool below) {
  if (!(a > 0 && x >= 0)) return not_a_number;
  const bool lower = is_lower_tail(a, x);
  const double scale = std::isinf(x) || std::isinf(a) ? 0 : gamma_scale(a, x);
  const double tail = scale == 0 ? 0 : scale * (lower ? lower_gamma_factor(a, x) : upper_gamma_factor(a, x));
  return lower == below ? tail : 1 - tail;
}

// Newton's method, where `step(x)` is the function over its slope.
template <class Step>
double root(double x, Step step) {
  for (int round = 0; round < 20; ++round) {
    const double change = step(x);
    x -= change;
    if (!(std::abs(change) > 1e-10 * std::abs(x))) break;
  }
  return x;
}

// For q up to 1/2. The logarithm of erfc is concave, so steps from above the root do not pass it.
double inverse_erfc(double q) {
  if (!(q > 0)) return q == 0 ? HUGE_VAL : not_a_number;
  constexpr double last_above_zero = 27.2;
  return root(std::min(std::sqrt(-std::log(q)), last_above_zero), [q](double x) {
    const double logarithm = std::log(std::erfc(x));
    return (std::log(q) - logarithm) * std::exp(logarithm + x * x) / (2 * inv_sqrtpi);
  });
}

// The cosine integral plus i times the sine integral, which is an incomplete gamma function of shape 1/2.
Complex fresnel(double x) {
  if (x < 0) return -fresnel(-x);
  if (x > 1e16) return {0.5, 0.5};
  const Complex z(0, -pi / 2 * x * x);
  const Complex scale = x / 2 * std::exp(-z);
  if (x < 1.5) return scale * lower_gamma_factor<Complex>(0.5, z);
  return Complex(0.5, 0.5) - scale * upper_gamma_factor<Complex>(0.5, z);
}

}  // namespace

double inverse_erf(double y) {
  if (!(std::abs(y) < 0.5)) return std::copysign(inverse_erfc(1 - std::abs(y)), y);
  return root(y / (2 * inv_sqrtpi), [y](double x) { return (std::erf(x) - y) * std::exp(x * x) / (2 * inv_sqrtpi); });
}

double normal_quantile(double p) { return sqrt2 * (p < 0.25 ? -inverse_erfc(2 * p) : inverse_erf(2 * p - 1)); }

double polygamma(double order, double x) {
  if (!(order >= 0 && order <= 1000) || order != std::floor(order)) return not_a_number;
  return kernel::polygamma_of(static_cast<int>(order), x);
}

double hurwitz_zeta(double s, double q) {
  if (s == 1) return HUGE_VAL;
  if (!(s > 1) || std::isnan(q)) return not_a_number;
  if (q <= 0) {
    const bool even = std::fmod(s, 2) == 0;
    if (q == std::floor(q)) return even ? HUGE_VAL : not_a_number;
    if (s != std::floor(s)) return not_a_number;
    const double negative_terms = hurwitz_zeta(s, std::ceil(q) - q) - hurwitz_zeta(s, 1 - q);
    return hurwitz_zeta(s, q - std::floor(q)) + (even ? negative_terms : -negative_terms);
  }
  double near = 0;
  for (int k = 0; k < 20; ++k, ++q) near += std::pow(q, -s);
  // The rest is the Euler-Maclaurin formula, whose weights are the Bernoulli numbers B(2k) over (2k)!.
  constexpr std::array weights{1.0 / 12,       -1.0 / 720,     1.0 / 30240,
                               -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000};
  const double integral = std::pow(q, 1 - s) / (s - 1);
  const double first = std::pow(q, -s);
  if (first == 0) return near + integral;
  double corrections = 0;
  double derivative = first * s / q;
  for (const double weight : weights) {
    corrections += weight * derivative;
    derivative *= (s + 1) / q * (s + 2) / q;
    s += 2;
  }
  return near + (integral + (first / 2 + corrections));
}

double gamma_below(double a, double x) { return gamma_share(a, x, true); }
double gamma_above(double a, double x) { return gamma_share(a, x, false); }

double gamma_below_by_shape(double a, double x) {
  if (!(a > 0 && x >= 0)) return not_a_number;
  const double scale = std::isinf(x) || std::isinf(a) ? 0 : gamma_scale(a, x);
  if (scale == 0) return 0;
  // A tiny imaginary step carries the factor's slope along, with no difference of close numbers.
  const Complex shape(a, 1e-20 * a);
  const Complex factor =
      is_lower_tail(a, x) ? lower_gamma_factor<Complex>(shape, x) : -upper_gamma_factor<Complex>(shape, x);
  return scale * (factor.imag() / shape.imag() + factor.real() * (std::log(x) - polygamma(0, a)));
}

double beta_below(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return not_a_number;
  const double scale = std::exp(a * std::log(x) + b * std::log1p(-x) + log_gamma(a + b) - log_gamma(a) - log_gamma(b));
  const auto tail = [scale](double p, double q, double at) {
    return scale / p * fraction(1.0, [&](double k) {
             const double m = std::floor(k / 2);
             const double numerator = k == 2 * m ? m * (q - m) : -(p + m) * (p + q + m);
             return std::pair(numerator * at / ((p + k - 1) * (p + k)), 1.0);
           });
  };
  return x < (a + 1) / (a + b + 2) ? tail(a, b, x) : 1 - tail(b, a, 1 - x);
}

double scaled_bessel_i(int order, double x) {
  const double n = std::abs(order);
  if (x < 0) return (order % 2 == 0 ? 1 : -1) * scaled_bessel_i(order, -x);
  if (x > 30 + n * n) {
    return series([&](double k) { return ((2 * k - 1) * (2 * k - 1) - 4 * n * n) / (8 * k * x); }) /
           std::sqrt(2 * pi * x);
  }
  const double first = std::pow(x / 2, n) * std::exp(-x) / std::tgamma(n + 1);
  return first * series([&](double k) { return x * x / (4 * k * (k + n)); });
}

// The integral of exp(x - x cosh t) cosh(nt) from 0 up, for which the trapezoid rule converges exponentially.
double scaled_bessel_k(int order, double x) {
  if (!(x > 0)) return x == 0 ? HUGE_VAL : not_a_number;
  if (std::isinf(x)) return 0;
  const double step = std::min(0.15, 0.4 / std::sqrt(x));
  double total = 0.5;
  for (int k = 1; k < most_terms; ++k) {
    const double half_sinh = std::sinh(k * step / 2);
    const double term = std::exp(-2 * half_sinh * (x * half_sinh)) * std::cosh(order * k * step);
    total += term;
    if (!(term > epsilon / 8 * total)) break;
  }
  return total * step;
}

double bessel_j(int order, double x) { return ::jn(order, x); }
double bessel_y(int order, double x) { return ::yn(order, x); }

double dawson(double x) {
  if (std::abs(x) > 7) return series([&](double k) { return (k - 0.5) / (x * x); }) / (2 * x);
  return x * std::exp(-x * x) * series([&](double k) { return x * x * (2 * k - 1) / (k * (2 * k + 1)); });
}

double exponential_integral(double x) {
  if (x == HUGE_VAL) return x;
  if (x > 50) return std::exp(x - std::log(x)) * series([&](double k) { return k / x; });
  if (!(x >= 0)) return not_a_number;
  return std::numbers::egamma + std::log(x) + x * series([&](double k) { return x * k / ((k + 1) * (k + 1)); });
}

double fresnel_cos(double x) { return fresnel(x).real(); }
double fresnel_sin(double x) { return fresnel(x).imag(); }

double spence(double x) {
  if (!(x >= 0)) return not_a_number;
  if (x == 0) return pi * pi / 6;
  if (x < 0.5) return pi * pi / 6 - std::log(x) * std::log1p(-x) - spence(1 - x);
  if (x > 1.5) return -std::log(x) * std::log(x) / 2 - spence(1 / x);
  return (1 - x) * series([&](double k) { return (1 - x) * k * k / ((k + 1) * (k + 1)); });
}

}  // namespace tapegrad::importer::special_values
