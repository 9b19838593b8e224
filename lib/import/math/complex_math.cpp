#include "import/math/complex_math.hpp"

#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/trigonometry.hpp>
#include <tapegrad/ops/view.hpp>

#include "ops/matrices.hpp"

namespace tapegrad::importer {
namespace {

namespace real = tapegrad;

// 1 or -1, also at the two zeros, which tell the sides of a branch cut apart.
Tensor side_of(const Tensor& x) { return copysign(1, stop_gradient(x)); }

}  // namespace

Complex complex_input(Inputs in, std::size_t index) {
  const Value& given = in.value(index);
  if (given.is_complex()) return {given.tensor, given.imaginary};
  return {in[index], complex::constant(in[index], 0).imag};
}

namespace complex {

Complex constant(const Tensor& like, double real, double imag) {
  const auto filled = [&](double part) { return broadcast_to(tensor(part, like.dtype()), like.shape()); };
  return {filled(real), filled(imag)};
}

Complex conjugate(const Complex& z) { return {z.real, -z.imag}; }
Complex times_i(const Complex& z) { return {-z.imag, z.real}; }
Complex over_i(const Complex& z) { return {z.imag, -z.real}; }
Complex add(const Complex& a, const Complex& b) { return {a.real + b.real, a.imag + b.imag}; }
Complex subtract(const Complex& a, const Complex& b) { return {a.real - b.real, a.imag - b.imag}; }
Complex shift(const Complex& z, double real) { return {z.real + real, z.imag}; }

Complex scale(const Complex& z, const Tensor& factor) { return {z.real * factor, z.imag * factor}; }
Complex scale(const Complex& z, double factor) { return {z.real * factor, z.imag * factor}; }

Complex multiply(const Complex& a, const Complex& b) { return bilinear(a, b, real::multiply); }
Complex square(const Complex& z) { return multiply(z, z); }

Complex divide(const Complex& a, const Complex& b) {
  // The squares of the parts could overflow or underflow where the quotient does not.
  const Tensor size = stop_gradient(maximum(abs(b.real), abs(b.imag)));
  const Complex unit = b.map([&](const Tensor& part) { return part / size; });
  const Tensor divisor = unit.real * b.real + unit.imag * b.imag;
  return multiply(a, conjugate(unit)).map([&](const Tensor& part) { return part / divisor; });
}

Complex reciprocal(const Complex& z) { return divide(constant(z.real, 1), z); }

Tensor equal(const Complex& a, const Complex& b) { return a.real == b.real && a.imag == b.imag; }
Tensor is_zero(const Complex& z) { return z.real == 0 && z.imag == 0; }

Complex where(const Tensor& condition, const Complex& a, const Complex& b) {
  return {real::where(condition, a.real, b.real), real::where(condition, a.imag, b.imag)};
}

Complex unless_zero(const Complex& test, const Complex& z) { return where(is_zero(test), constant(z.real, 0), z); }

Complex sqrt(const Complex& z) {
  const Tensor larger = real::sqrt(0.5 * hypot(z.real, z.imag) + 0.5 * side_of(z.real) * z.real);
  const Tensor smaller = 0.5 * divide_no_nan(z.imag, larger);
  return where(signbit(z.real), scale({smaller, larger}, side_of(z.imag)), {larger, smaller});
}

Complex exp(const Complex& z) {
  const Tensor size = real::exp(z.real);
  return {size * cos(z.imag), size * sin(z.imag)};
}

Complex expm1(const Complex& z) {
  return {real::expm1(z.real) * cos(z.imag) - 2 * real::square(sin(0.5 * z.imag)), real::exp(z.real) * sin(z.imag)};
}

Complex log(const Complex& z) { return {real::log(hypot(z.real, z.imag)), atan2(z.imag, z.real)}; }

Complex log1p(const Complex& z) {
  const Complex far = log(shift(z, 1));
  const Tensor near = 0.5 * real::log1p(z.real * (2 + z.real) + real::square(z.imag));
  return {real::where(hypot(z.real, z.imag) < 0.5, near, far.real), far.imag};
}

Complex pow(const Complex& base, const Complex& exponent) {
  const Complex one = constant(base.real, 1);
  const Tensor at_zero = is_zero(base);
  const Complex general = exp(multiply(exponent, log(where(at_zero, one, base))));
  // Powers of zero are written out so that they have their slopes: only the first has one.
  const Complex of_zero = where(is_zero(exponent), one, where(equal(exponent, one), base, square(base)));
  return where(at_zero, where(exponent.real < 0, reciprocal(base), of_zero), general);
}

Complex sinh(const Complex& z) { return {real::sinh(z.real) * cos(z.imag), real::cosh(z.real) * sin(z.imag)}; }
Complex cosh(const Complex& z) { return {real::cosh(z.real) * cos(z.imag), real::sinh(z.real) * sin(z.imag)}; }

Complex tanh(const Complex& z) {
  const Tensor level = real::tanh(z.real);
  const Tensor cosine = cos(z.imag);
  const Tensor sine = sin(z.imag);
  return divide({level * cosine, sine}, {cosine, level * sine});
}

Complex asinh(const Complex& z) {
  // In the right half of the plane, the sum does not cancel.
  const Tensor side = side_of(z.real);
  const Complex right = scale(z, side);
  const Complex squared = square(right);
  return scale(log1p(add(right, divide(squared, shift(sqrt(shift(squared, 1)), 1)))), side);
}

Complex acosh(const Complex& z) { return log(add(z, multiply(sqrt(shift(z, 1)), sqrt(shift(z, -1))))); }
Complex atanh(const Complex& z) { return scale(subtract(log1p(z), log1p(scale(z, -1))), 0.5); }

Complex cumprod(Complex z) {
  // Each round doubles the number of factors in every result.
  for (std::int64_t reach = 1; reach < z.real.shape()[0]; reach *= 2) {
    const auto rows = [&](SliceIndex which) { return z.map([&](const Tensor& part) { return slice(part, which); }); };
    const Complex done = rows(range(0, reach));
    const Complex longer = multiply(rows(range(reach, {})), rows(range(0, -reach)));
    z = {concatenate({done.real, longer.real}), concatenate({done.imag, longer.imag})};
  }
  return z;
}

std::vector<Complex> determinant_factors(Complex a) {
  detail::check_square("det", a.real);
  const Shape batch(a.real.shape().begin(), a.real.shape().end() - 2);
  std::vector<Complex> factors{constant(zeros(batch, a.real.dtype()), 1)};
  const auto block = [&](SliceIndex rows, SliceIndex columns) {
    return a.map([&](const Tensor& part) { return slice(part, ellipsis(), rows, columns); });
  };
  const SliceIndex first = range(0, 1);
  const SliceIndex rest = range(1, {});
  while (a.real.size() > 0) {
    const Complex column = block(all(), 0);
    const Tensor largest = argmax(hypot(column.real, column.imag), -1, keepdims);
    const Tensor place = arange(a.real.shape()[-1], int64);
    const Tensor exchange = real::where(place == 0, largest, real::where(place == largest, 0, place));
    a = a.map([&](const Tensor& part) { return take_along_axis(part, expand_dims(exchange, -1), -2); });
    factors.push_back(where(squeeze(largest, -1) == 0, block(0, 0), scale(block(0, 0), -1)));
    const Complex pivot = block(first, first);
    const Complex multipliers = unless_zero(pivot, divide(block(rest, first), pivot));
    a = subtract(block(rest, rest), multiply(multipliers, block(first, rest)));
  }
  return factors;
}

Tensor to_blocks(const Complex& z) {
  detail::check_rank_at_least("a function of matrices", z.real, 2);
  Shape shape = z.real.shape();
  shape[-2] *= 2;
  shape[-1] *= 2;
  return reshape(stack({stack({z.real, -z.imag}, -1), stack({z.imag, z.real}, -1)}, -3), shape);
}

Complex from_blocks(const Tensor& blocks) {
  const auto part = [&](int row) { return slice(blocks, ellipsis(), range(row, {}, 2), range(0, {}, 2)); };
  return {part(0), part(1)};
}

}  // namespace complex
}  // namespace tapegrad::importer
