// The matrix routines that work by reflections and rotations.
#include "cpu/linalg/mapped.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <algorithm>
#include <cmath>

namespace tapegrad::kernel::host {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

void scale(auto&& x, int exponent) {
  x = x.unaryExpr([exponent](double element) { return std::ldexp(element, exponent); });
}

// Brings the largest element near 1, where squares neither overflow nor vanish. Returns the exponent that undoes it.
int normalize(auto&& x) {
  int exponent = 0;
  std::frexp(x.cwiseAbs().maxCoeff(), &exponent);
  scale(x, -exponent);
  return exponent;
}

MatrixXd thin_q(const Eigen::HouseholderQR<MatrixXd>& qr) {
  MatrixXd q = MatrixXd::Identity(qr.rows(), std::min(qr.rows(), qr.cols()));
  q.applyOnTheLeft(qr.householderQ());
  return q;
}

MatrixXd thin_r(const Eigen::HouseholderQR<MatrixXd>& qr) {
  return qr.matrixQR().topRows(std::min(qr.rows(), qr.cols())).triangularView<Eigen::Upper>();
}

// The sign of the largest element of a column. In symmetric problems several are often equally large, so the first that
// is nearly the largest is used, and rounding does not decide the sign.
double leading_sign(Matrix vectors, Index column) {
  const double close = 0.99 * mapped(vectors).col(column).cwiseAbs().maxCoeff();
  Index row = 0;
  while (std::abs(vectors(row, column)) < close) ++row;
  return std::copysign(1.0, vectors(row, column));
}

// A rotation after which the columns of `tall` are nearly orthogonal, and ordered by length. It saves Jacobi's method
// most of its sweeps, and being orthogonal it costs no accuracy.
MatrixXd head_start(const MatrixXd& tall) {
  constexpr Index worthwhile = 16;
  if (tall.cols() >= worthwhile) {
    const MatrixXd gram = tall.transpose() * tall;
    const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(gram);
    if (solver.info() == Eigen::Success) return solver.eigenvectors().rowwise().reverse();
  }
  return MatrixXd::Identity(tall.cols(), tall.cols());
}

}  // namespace

void decompose_qr(Matrix a, Matrix q, Matrix r) {
  MatrixXd columns = mapped(a);
  Eigen::VectorXi exponents(a.columns);
  for (Index j = 0; j < a.columns; ++j) exponents[j] = normalize(columns.col(j));
  const Eigen::HouseholderQR<MatrixXd> qr(columns);
  mapped(q) = thin_q(qr);
  mapped(r) = thin_r(qr);
  for (Index j = 0; j < a.columns; ++j) scale(mapped(r).col(j), exponents[j]);
  for (Index i = 0; i < r.rows; ++i) {
    if (r(i, i) >= 0) continue;
    mapped(q).col(i) *= -1;
    mapped(r).row(i).tail(r.columns - i) *= -1;
  }
}

bool decompose_symmetric(Matrix a, double* values, Matrix vectors) {
  const MatrixXd columns = mapped(a);
  const Eigen::SelfAdjointEigenSolver<MatrixXd> solver(
      columns, vectors.data ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
  if (solver.info() != Eigen::Success) return false;
  std::copy_n(solver.eigenvalues().data(), a.rows, values);
  if (!vectors.data) return true;
  mapped(vectors) = solver.eigenvectors();
  for (Index j = 0; j < a.rows; ++j) mapped(vectors).col(j) *= leading_sign(vectors, j);
  return true;
}

void decompose_singular(Matrix a, Matrix u, double* values, Matrix vh) {
  const bool wide = a.rows < a.columns;
  MatrixXd tall = mapped(a);
  if (wide) tall.transposeInPlace();
  const int exponent = normalize(tall);
  const MatrixXd rotation = head_start(tall);
  tall = tall * rotation;
  const Eigen::HouseholderQR<MatrixXd> qr(tall);
  const Eigen::JacobiSVD<MatrixXd, Eigen::NoQRPreconditioner> svd(
      thin_r(qr), u.data ? Eigen::ComputeFullU | Eigen::ComputeFullV : 0);
  for (Index i = 0; i < tall.cols(); ++i) values[i] = std::ldexp(svd.singularValues()[i], exponent);
  if (!u.data) return;

  MatrixXd left = thin_q(qr) * svd.matrixU();
  MatrixXd right = rotation * svd.matrixV();
  if (wide) left.swap(right);
  mapped(u) = left;
  mapped(vh) = right.transpose();
  for (Index j = 0; j < u.columns; ++j) {
    const double sign = leading_sign(u, j);
    mapped(u).col(j) *= sign;
    mapped(vh).row(j) *= sign;
  }
}

}  // namespace tapegrad::kernel::host
