// A program that links the static library, and has Eigen's solvers too, with another alignment and so another
// allocator.
#define EIGEN_MAX_ALIGN_BYTES 64

#include <cmath>
#include <numbers>
#include <vector>

#include <Eigen/Eigenvalues>
#include <tapegrad/tapegrad.hpp>

int main() {
  constexpr int size = 40;
  Eigen::MatrixXd differences = 2 * Eigen::MatrixXd::Identity(size, size);
  for (int i = 1; i < size; ++i) differences(i, i - 1) = differences(i - 1, i) = -1;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> own(differences);

  const std::vector<double> elements(differences.data(), differences.data() + differences.size());
  const auto values = tapegrad::eigh(tapegrad::tensor(elements, {size, size})).eigenvalues.to_vector<double>();
  for (int i = 0; i < size; ++i) {
    const double expected = 2 - 2 * std::cos((i + 1) * std::numbers::pi / (size + 1));
    if (!(std::abs(values[i] - expected) < 1e-12 && std::abs(own.eigenvalues()[i] - expected) < 1e-12)) return 1;
  }
}
