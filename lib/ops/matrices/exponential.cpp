// The exponential, by scaling and squaring. It is made of products and one solve, which know nothing of eigenvalues.
#include <array>
#include <vector>

#include <tapegrad/ops/matrix_functions.hpp>

#include "ops/matrices.hpp"
#include "ops/matrices/complex_forms.hpp"
#include "ops/matrices/undifferentiable.hpp"

namespace tapegrad {
namespace {

constexpr std::size_t degree = 13;
// The approximant's value is exact to rounding up to a norm of 5. Below this one, so are ten of its derivatives.
constexpr double largest_norm = 2;

// Those of the numerator of Pade's approximant.
constexpr std::array<double, degree + 1> coefficients = [] {
  std::array<double, degree + 1> c{1};
  for (std::size_t k = 0; k < degree; ++k) {
    c[k + 1] = c[k] * static_cast<double>(degree - k) / static_cast<double>((2 * degree - k) * (k + 1));
  }
  return c;
}();

// The exponential of a small matrix, less the identity.
Tensor small_expm1(const Tensor& a) {
  const Tensor second = matmul(a, a), fourth = matmul(second, second), sixth = matmul(fourth, second);
  const Tensor unit = detail::identity_like(a);
  const auto alternate_terms = [&](std::size_t first) {
    const auto three = [&](std::size_t k) {
      return coefficients[k] * second + coefficients[k + 2] * fourth + coefficients[k + 4] * sixth;
    };
    return matmul(sixth, three(first + 8)) + three(first + 2) + coefficients[first] * unit;
  };
  const Tensor odd = matmul(a, alternate_terms(1));
  return solve(alternate_terms(0) - odd, 2 * odd);
}

// A matrix as `rest + diag(ones)`, where `ones` has 1 for each element of the diagonal that has not fallen far below
// that. Squaring so loses the digits neither of a rate that is slow beside the norm, nor of a result that is tiny.
struct NearIdentity {
  void square_where(const Tensor& wanted) {
    const Tensor dropped = where(diagonal(rest) < -0.5, ones, 0);
    rest += diag_embed(dropped);
    ones -= dropped;
    rest = where(wanted, matmul(rest, rest) + rest * (detail::by_row(ones) + detail::by_column(ones)), rest);
  }

  Tensor rest, ones;
};

Tensor real_expm(const Tensor& given) {
  if (given.size() == 0) return identity(given);
  const Tensor a = cast(given, float64);
  Tensor norm = max(sum(abs(stop_gradient(a)), -2, keepdims), -1, keepdims);
  // An export has a fixed number of rounds, and gives NaN for a matrix that needs more.
  constexpr int exported_rounds = 20;
  const bool is_exported = detail::is_exporting();
  const Tensor not_finite = is_exported ? !(norm <= std::ldexp(largest_norm, exported_rounds)) : !isfinite(norm);
  norm = where(not_finite, 0, norm);
  Tensor scale = ones_like(norm);
  std::vector<Tensor> halved;  // for each round, which matrices were
  const auto goes_on = [&](const Tensor& large) {
    return is_exported ? std::ssize(halved) < exported_rounds : detail::holds_anywhere(large);
  };
  for (Tensor large = norm > largest_norm; goes_on(large); large = norm * scale > largest_norm) {
    scale = where(large, scale * 0.5, scale);
    halved.push_back(large);
  }
  NearIdentity power{small_expm1(where(not_finite, 0, a) * scale), ones_like(diagonal(stop_gradient(a)))};
  for (auto round = halved.rbegin(); round != halved.rend(); ++round) power.square_where(*round);
  return cast(detail::nan_where(not_finite, power.rest + diag_embed(power.ones), a), given.dtype());
}

}  // namespace

Tensor expm(const Tensor& a) {
  detail::check_square("expm", a);
  return detail::through_blocks(a, real_expm);
}

}  // namespace tapegrad
