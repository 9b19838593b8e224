// Complex arithmetic on pairs of real tensors. Functions with several branches take the principal one.
#pragma once

#include <cstddef>
#include <vector>

#include <tapegrad/ops/arithmetic.hpp>

#include "import/graph/kernel.hpp"

namespace tapegrad::importer {

/// Complex numbers, as two tensors of one shape.
struct Complex {
  Tensor real;
  Tensor imag;

  /// `function` of each part.
  Complex map(const auto& function) const { return {function(real), function(imag)}; }
  Value value() const { return {real, imag}; }
};

/// An input of a node. A real one gets an imaginary part of zero.
Complex complex_input(Inputs in, std::size_t index);

/// A name apart, so that these hide none of the functions of real tensors.
namespace complex {

/// `real + i imag` at every element of `like`, in its dtype.
Complex constant(const Tensor& like, double real, double imag = 0);

Complex conjugate(const Complex& z);
Complex add(const Complex& a, const Complex& b);
Complex subtract(const Complex& a, const Complex& b);
Complex scale(const Complex& z, const Tensor& factor);
Complex scale(const Complex& z, double factor);
Complex shift(const Complex& z, double real);

/// The product of complex numbers that a `product` of real ones gives, if it is linear in each.
Complex bilinear(const Complex& a, const Complex& b, const auto& product) {
  return {product(a.real, b.real) - product(a.imag, b.imag), product(a.real, b.imag) + product(a.imag, b.real)};
}

Complex multiply(const Complex& a, const Complex& b);
Complex divide(const Complex& a, const Complex& b);
Complex reciprocal(const Complex& z);
Complex square(const Complex& z);

Tensor equal(const Complex& a, const Complex& b);
Tensor is_zero(const Complex& z);
Complex where(const Tensor& condition, const Complex& a, const Complex& b);
/// `z`, but zero wherever `test` is.
Complex unless_zero(const Complex& test, const Complex& z);

Complex sqrt(const Complex& z);
Complex exp(const Complex& z);
Complex expm1(const Complex& z);
Complex log(const Complex& z);
Complex log1p(const Complex& z);
Complex pow(const Complex& base, const Complex& exponent);

Complex sinh(const Complex& z);
Complex cosh(const Complex& z);
Complex tanh(const Complex& z);
Complex asinh(const Complex& z);
Complex acosh(const Complex& z);
Complex atanh(const Complex& z);

/// `i z` and `z / i`, which turn hyperbolic functions into circular ones.
Complex times_i(const Complex& z);
Complex over_i(const Complex& z);

/// The running product along the first axis.
Complex cumprod(Complex z);

/// Factors whose product is the determinant of each matrix of `a`. There is at least one.
std::vector<Complex> determinant_factors(Complex a);

/// The real matrices that multiply as those of `z` do: each element becomes the block [[real, -imag], [imag, real]].
Tensor to_blocks(const Complex& z);
Complex from_blocks(const Tensor& blocks);

}  // namespace complex
}  // namespace tapegrad::importer
