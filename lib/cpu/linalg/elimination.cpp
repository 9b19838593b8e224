// The matrix routines that work by Gaussian elimination.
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
using Eigen::MatrixXd;
using Eigen::VectorXd;

template <int Side>
void substitute_in(const auto& a, bool unit_diagonal, Matrix b) {
  if (unit_diagonal) {
    a.template triangularView<Side | Eigen::UnitDiag>().solveInPlace(mapped(b));
  } else {
    a.template triangularView<Side>().solveInPlace(mapped(b));
  }
}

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

void substitute(Matrix a, Triangle triangle, Matrix b) {
  const auto in = [&](const auto& matrix, bool lower) {
    lower ? substitute_in<Eigen::Lower>(matrix, triangle.unit_diagonal, b)
          : substitute_in<Eigen::Upper>(matrix, triangle.unit_diagonal, b);
  };
  triangle.transposed ? in(mapped(a).transpose(), !triangle.lower) : in(mapped(a), triangle.lower);
}

int factorize_lu(Matrix a, std::int64_t* places) {
  const Eigen::PartialPivLU<MatrixXd> lu(mapped(a));
  mapped(a) = lu.matrixLU();
  std::copy_n(lu.permutationP().indices().data(), a.rows, places);
  return static_cast<int>(lu.permutationP().determinant());
}

// Eigen's LLT does not say where it failed.
std::optional<std::int64_t> factorize_cholesky(Matrix a) {
  constexpr Index panel = 64;
  Eigen::Map<RowMajor> factor = mapped(a);
  for (Index first = 0; first < a.rows; first += panel) {
    const Index width = std::min(panel, a.rows - first);
    const auto known = factor.bottomLeftCorner(a.rows - first, first);
    if (first > 0)
      factor.block(first, first, known.rows(), width).noalias() -= known * known.topRows(width).transpose();
    for (Index column = first; column < first + width; ++column) {
      for (Index row = column; row < a.rows; ++row) {
        for (Index k = first; k < column; ++k) a(row, column) -= a(row, k) * a(column, k);
        if (row == column && !(a(row, row) > 0)) return row;
        a(row, column) = row == column ? std::sqrt(a(row, row)) : a(row, column) / a(column, column);
      }
    }
  }
  factor.triangularView<Eigen::StrictlyUpper>().setZero();
  return std::nullopt;
}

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
