// Determinants from pivots, and their derivatives at any rank.
#include "cpu/linalg/mapped.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

namespace tapegrad::kernel::host {
namespace {

using Eigen::Index;
using Eigen::VectorXd;

Matrix matrix_of(RowMajor& a) { return {a.data(), a.rows(), a.cols()}; }

// A product as a fraction and a power of two, which cannot overflow.
class WideProduct {
 public:
  WideProduct(Matrix a, Index count) {
    for (Index i = 0; i < count; ++i) {
      int own = 0;
      int carried = 0;
      fraction_ = std::frexp(fraction_ * std::frexp(a(i, i), &own), &carried);
      exponent_ += own + carried;
    }
  }

  double times(double factor) const { return std::scalbln(fraction_ * factor, exponent_); }

 private:
  double fraction_ = 1;
  long exponent_ = 0;
};

// The mixed derivative, along all `directions`, of the adjugate of diag(1 / reciprocals), divided by its determinant.
// Differentiating M adj(M) = det(M) I gives a recurrence: the derivative along a subset of the directions follows from
// those along its subsets with one direction fewer.
RowMajor regular_adjugate(const VectorXd& reciprocals, const std::vector<RowMajor>& directions) {
  std::vector<RowMajor> along(std::size_t{1} << directions.size());
  along[0] = reciprocals.asDiagonal();
  for (std::size_t subset = 1; subset < along.size(); ++subset) {
    RowMajor total = RowMajor::Zero(reciprocals.size(), reciprocals.size());
    for (std::size_t i = 0; i < directions.size(); ++i) {
      if ((subset >> i & 1U) != 0) total.noalias() -= directions[i] * along[subset ^ std::size_t{1} << i];
    }
    // By Jacobi's formula, each product has the determinant's derivative as its trace.
    total.diagonal().array() -= total.trace() / std::popcount(subset);
    along[subset] = reciprocals.asDiagonal() * total;
  }
  return along.back();
}

// The same for diag(pivots), divided only by the product of the pivots before `first_small`, since the others may be
// zero. The adjugate is affine in each of those, so it is interpolated from its values at 1 and -1.
RowMajor any_adjugate(VectorXd pivots, Index first_small, const std::vector<RowMajor>& directions) {
  if (first_small == pivots.size()) return regular_adjugate(pivots.cwiseInverse(), directions);
  const double pivot = std::exchange(pivots[first_small], 1.0);
  const RowMajor at_one = any_adjugate(pivots, first_small + 1, directions);
  pivots[first_small] = -1;
  const RowMajor at_minus_one = -any_adjugate(pivots, first_small + 1, directions);
  return (at_one + at_minus_one) / 2 + (at_one - at_minus_one) * (pivot / 2);
}

// Turns `x` into L^-1 x U^-1 for the unit triangles L and U in `factors`, or does the same with their transposes.
void divide_by_triangles(Matrix factors, bool transposed, RowMajor& x) {
  for (const bool lower : {true, false}) {
    substitute(factors, {.lower = lower, .transposed = lower == transposed, .unit_diagonal = true}, matrix_of(x));
    x.transposeInPlace();
  }
}

}  // namespace

double diagonal_product(Matrix a, double factor) { return WideProduct(a, a.rows).times(factor); }

// Full pivoting gives P a Q = L D U, with unit triangles and the smallest pivots last, which reduces the problem to the
// diagonal D. In a derivative along k directions, each term omits k + 1 pivots, so it is safe to divide by all but the
// last k + 1.
void differentiate_cofactors(Matrix a, std::span<const Matrix> directions) {
  const Index large = a.rows - 1 - std::ssize(directions);
  const Eigen::FullPivLU<RowMajor> lu(mapped(a));
  if (large < 0 || lu.nonzeroPivots() < large) {
    mapped(a).setZero();
    return;
  }
  RowMajor factors = lu.matrixLU();
  for (Index i = 0; i < lu.nonzeroPivots(); ++i) factors.row(i).tail(a.rows - 1 - i) /= factors(i, i);

  std::vector<RowMajor> reduced;
  for (const Matrix direction : directions) {
    reduced.emplace_back(lu.permutationP() * mapped(direction) * lu.permutationQ());
    divide_by_triangles(matrix_of(factors), false, reduced.back());
  }
  VectorXd pivots = VectorXd::Zero(a.rows);
  if (large > 0) pivots = factors.diagonal() / factors(large - 1, large - 1);
  RowMajor cofactors = any_adjugate(pivots, large, reduced).transpose();
  divide_by_triangles(matrix_of(factors), true, cofactors);

  mapped(a) = lu.permutationP().transpose() * cofactors * lu.permutationQ().transpose();
  const auto sign = static_cast<double>(lu.permutationP().determinant() * lu.permutationQ().determinant());
  const WideProduct scale(matrix_of(factors), large);
  for (double& element : a.elements()) element = scale.times(sign * element);
}

}  // namespace tapegrad::kernel::host
