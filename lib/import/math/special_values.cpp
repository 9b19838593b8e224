#include "import/math/special_values.hpp"

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>
#include <utility>

// A program that links the static library may have another Boost, and the linker keeps one copy of each inline
// function. This gives ours other names. A macro cannot, as Boost spells some paths of headers with `boost`.
inline namespace tapegrad_boost {
namespace boost {}
}  // namespace tapegrad_boost

// Boost is to compute in double, and never to throw or abort. Unlike a policy in each call, these defaults also reach
// the calls that it makes itself.
#define BOOST_MATH_PROMOTE_DOUBLE_POLICY false
#define BOOST_MATH_DOMAIN_ERROR_POLICY ignore_error
#define BOOST_MATH_EVALUATION_ERROR_POLICY ignore_error
#define BOOST_MATH_OVERFLOW_ERROR_POLICY ignore_error
#define BOOST_MATH_POLE_ERROR_POLICY ignore_error
#define BOOST_MATH_ROUNDING_ERROR_POLICY ignore_error
#define BOOST_DISABLE_ASSERTS
#include <boost/math/special_functions/bessel.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/expint.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <unsupported/Eigen/SpecialFunctions>

#include "device/formulas/scalar_special.hpp"

namespace tapegrad::importer::special_values {
namespace {

using Complex = std::complex<double>;
using kernel::log_gamma;
using std::numbers::pi, std::numbers::sqrt2;

namespace math = boost::math;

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

// With a larger shape, Boost's sums near the peak of a distribution are cut short or never end. The result is NaN.
constexpr double largest_shape = 1e10;

double gamma_share(double a, double x, bool below) {
  if (!(a > 0 && x >= 0)) return not_a_number;
  if (std::isinf(a) || std::isinf(x)) return (x < a) == below ? 0 : 1;
  if (a > largest_shape && std::abs(x - a) < 40 * std::sqrt(a)) return not_a_number;
  return below ? math::gamma_p(a, x) : math::gamma_q(a, x);
}

// Below this, exp(x) and exp(-x) are normal numbers, by which a Bessel function can be scaled.
constexpr double largest_unscaled = 700;

// For large x, sqrt(2 pi x) exp(-x) I(x). With -x for x, it is sqrt(2 x / pi) exp(x) K(x).
double hankel_expansion(double n, double x) {
  return series([&](double k) { return ((2 * k - 1) * (2 * k - 1) - 4 * n * n) / (8 * k * x); });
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

double inverse_erf(double y) { return std::abs(y) <= 1 ? math::erf_inv(y) : not_a_number; }

double normal_quantile(double p) { return p >= 0 && p <= 1 ? 0 - sqrt2 * math::erfc_inv(2 * p) : not_a_number; }

double polygamma(double order, double x) {
  if (!(order >= 0 && order <= 1000) || order != std::floor(order)) return not_a_number;
  return kernel::polygamma_of(static_cast<int>(order), x);
}

double hurwitz_zeta(double s, double q) {
  if (s == 1) return HUGE_VAL;
  if (!(s > 1) || std::isnan(q)) return not_a_number;
  // Eigen would take a step for each negative term.
  if (q <= 0) {
    const bool even = std::fmod(s, 2) == 0;
    if (q == std::floor(q)) return even ? HUGE_VAL : not_a_number;
    if (s != std::floor(s)) return not_a_number;
    const double negative_terms = hurwitz_zeta(s, std::ceil(q) - q) - hurwitz_zeta(s, 1 - q);
    return hurwitz_zeta(s, q - std::floor(q)) + (even ? negative_terms : -negative_terms);
  }
  // Eigen's corrections would be 0 times infinity, where the sum is its first term and an integral.
  if (std::pow(q + 9, -s) == 0 && (q < 2 || std::pow(q, -s) == 0))
    return std::pow(q, -s) + std::pow(q + 1, 1 - s) / (s - 1);
  return Eigen::numext::zeta(s, q);
}

double gamma_below(double a, double x) { return gamma_share(a, x, true); }
double gamma_above(double a, double x) { return gamma_share(a, x, false); }

// Boost has no such slope, and Eigen's stops after 2,000 terms, which are too few for a large shape.
double gamma_below_by_shape(double a, double x) {
  if (!(a > 0 && x >= 0)) return not_a_number;
  const double scale = std::isinf(x) || std::isinf(a) ? 0 : std::exp(a * std::log(x) - x - log_gamma(a));
  if (scale == 0) return 0;
  // A tiny imaginary step carries the factor's slope along, with no difference of close numbers.
  const Complex shape(a, 1e-20 * a);
  const Complex factor = x < a + 1 ? lower_gamma_factor<Complex>(shape, x) : -upper_gamma_factor<Complex>(shape, x);
  return scale * (factor.imag() / shape.imag() + factor.real() * (std::log(x) - polygamma(0, a)));
}

double beta_below(double a, double b, double x) {
  if (!(a > 0 && b > 0 && x >= 0 && x <= 1)) return not_a_number;
  if (std::isinf(a + b)) return not_a_number;
  if (a > largest_shape && b > largest_shape && std::abs(x * b - (1 - x) * a) < 1e-3 * x * b) return not_a_number;
  // All the mass is at the two ends, and the product of the shapes may underflow in Boost.
  if (a + b < 1e-19 && x > 0 && x < 1) return b / (a + b);
  return math::ibeta(a, b, x);
}

double scaled_bessel_i(int order, double x) {
  if (x < 0) return (order % 2 == 0 ? 1 : -1) * scaled_bessel_i(order, -x);
  if (x < largest_unscaled) return math::cyl_bessel_i(std::abs(order), x) * std::exp(-x);
  return hankel_expansion(order, x) / std::sqrt(2 * pi * x);
}

double scaled_bessel_k(int order, double x) {
  if (!(x > 0)) return x == 0 ? HUGE_VAL : not_a_number;
  if (x >= largest_unscaled) return hankel_expansion(order, -x) * std::sqrt(pi / 2 / x);
  const double unscaled = math::cyl_bessel_k(std::abs(order), x);
  return std::isnan(unscaled) ? HUGE_VAL : unscaled * std::exp(x);  // Boost's recurrence overflows to NaN
}

double bessel_j(int order, double x) { return ::jn(order, x); }
double bessel_y(int order, double x) { return ::yn(order, x); }

double dawson(double x) {
  if (std::abs(x) > 7) return series([&](double k) { return (k - 0.5) / (x * x); }) / (2 * x);
  return x * std::exp(-x * x) * series([&](double k) { return x * x * (2 * k - 1) / (k * (2 * k + 1)); });
}

double exponential_integral(double x) {
  if (!(x >= 0)) return not_a_number;
  return std::isinf(x) ? x : math::expint(x);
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
