// The special functions that TensorFlow has and the op library lacks, for single numbers. Each is NaN outside its
// domain, and takes a bounded number of steps. Boost.Math, Eigen and the C library compute those that they have.
#pragma once

namespace tapegrad::importer::special_values {

double inverse_erf(double y);
/// The inverse of the standard normal distribution function.
double normal_quantile(double p);

/// The derivative of digamma of a whole `order`, up to 1,000.
double polygamma(double order, double x);
/// The sum of `(q + k)^-s` over k from 0 up.
double hurwitz_zeta(double s, double q);

/// The shares of the gamma distribution of shape `a` that lie below and above `x`, and the slope of the first by `a`.
double gamma_below(double a, double x);
double gamma_above(double a, double x);
double gamma_below_by_shape(double a, double x);
/// The share of the beta distribution that lies below `x`.
double beta_below(double a, double b, double x);

/// Bessel functions of a small order. I is scaled by `exp(-|x|)`, and K by `exp(x)`.
double scaled_bessel_i(int order, double x);
double scaled_bessel_k(int order, double x);
double bessel_j(int order, double x);
double bessel_y(int order, double x);

double dawson(double x);
double exponential_integral(double x);
double fresnel_cos(double x);
double fresnel_sin(double x);
/// The dilogarithm of `1 - x`.
double spence(double x);

}  // namespace tapegrad::importer::special_values
