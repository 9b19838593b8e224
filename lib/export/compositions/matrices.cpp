// Solves and factorizations of small matrices, unrolled, and Fourier transforms as products. A matrix that the op would
// refuse, such as a singular one, gives NaN.
#include <cmath>

#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/slice.hpp>

#include "export/compositions/composition.hpp"
#include "launch/linalg/linalg.hpp"
#include "ops/op.hpp"

namespace tapegrad::exporter {
namespace {

using In = const Tensor&;

constexpr std::int64_t most_rows = 128;

bool is_unrolled(const Call& call) { return call.varies && call[0].size() > 0 && call[0].shape()[-1] <= most_rows; }

Tensor row_of(In a, std::int64_t row) { return slice(a, ellipsis(), range(row, row + 1), all()); }
Tensor column_of(In a, std::int64_t column) { return slice(a, ellipsis(), range(column, column + 1)); }
Tensor row_numbers(In a) { return expand_dims(arange(a.shape()[-2], int64), 1); }
Tensor identity_for(In a) { return eye(a.shape()[-1], a.shape()[-1], a.dtype()); }

// `x`, but NaN for each matrix that has a pivot which is not above 0.
Tensor unless_singular(In x, In pivots) { return where(expand_dims(all(pivots > 0, -1, keepdims), -1), x, NAN); }

// Gauss-Jordan elimination with partial pivoting. `pivots` has them along its last axis, negated where rows were
// swapped.
struct Elimination {
  Elimination(Tensor a, Tensor b) : solution(std::move(b)) {
    const Tensor rows = row_numbers(a);
    Tensors found;
    for (std::int64_t step = 0; step < a.shape()[-1]; ++step) {
      const Tensor best = argmax(where(rows >= step, abs(column_of(a, step)), -1), -2, keepdims);
      const Tensor is_best = rows == best, is_step = rows == step;
      const auto row_in = [&](In x) { return sum(where(is_best, x, 0), -2, keepdims); };
      const auto displaced = [&](In x) { return where(is_best, row_of(x, step), x); };
      const Tensor pivot = column_of(row_in(a), step), factors = column_of(displaced(a), step);
      const auto eliminated = [&](In x) {
        const Tensor scaled = row_in(x) / pivot;
        return where(is_step, scaled, displaced(x) - absorbing_multiply(scaled, factors));
      };
      found.push_back(where(best == step, pivot, -pivot));
      if (solution.defined()) solution = eliminated(solution);
      a = eliminated(a);
    }
    pivots = squeeze(concatenate(found, -1), -2);
    if (solution.defined()) solution = unless_singular(solution, abs(pivots));
  }

  Tensor solution, pivots;
};

// With a constant matrix, this is a product with its inverse, whatever its size.
Tensor solved_by_inverse(const Call& call) { return matmul(call.run_on({call[0], identity_for(call[0])})[0], call[1]); }

Tensor solved(const Call& call) {
  if (!is_unrolled(call)) return call.varies && !call.known.varies(call[0]) ? solved_by_inverse(call) : Tensor();
  return Elimination(call.settings<bool>() ? matrix_transpose(call[0]) : call[0], call[1]).solution;
}

Tensor substituted(const Call& call) {
  if (!is_unrolled(call)) return call.varies && !call.known.varies(call[0]) ? solved_by_inverse(call) : Tensor();
  const auto triangle = call.settings<kernel::host::Triangle>();
  const Tensor a = triangle.transposed ? matrix_transpose(call[0]) : call[0], rows = row_numbers(a);
  const bool is_lower = triangle.lower != triangle.transposed;
  const std::int64_t count = a.shape()[-1];
  Tensor x = call[1];
  for (std::int64_t step = 0; step < count; ++step) {
    const std::int64_t row = is_lower ? step : count - 1 - step;
    const Tensor column = column_of(a, row);
    const Tensor known = triangle.unit_diagonal ? row_of(x, row) : row_of(x, row) / row_of(column, row);
    x = where(rows == row, known, where(is_lower ? rows > row : rows < row, x - column * known, x));
  }
  return triangle.unit_diagonal ? x : unless_singular(x, abs(diagonal(a)));
}

Tensor cholesky_factor(const Call& call) {
  if (!is_unrolled(call)) return {};
  Tensor rest = 0.5 * call[0] + 0.5 * matrix_transpose(call[0]);
  const Tensor rows = row_numbers(rest);
  Tensors columns;
  for (std::int64_t step = 0; step < rest.shape()[-1]; ++step) {
    const Tensor column = column_of(rest, step);
    columns.push_back(where(rows >= step, column / sqrt(row_of(column, step)), 0));
    rest = rest - columns.back() * matrix_transpose(columns.back());
  }
  const Tensor factor = concatenate(columns, -1);
  return unless_singular(factor, diagonal(factor));
}

// The pivots after one of 0 may be NaN.
Tensors log_determinant(const Call& call) {
  if (!is_unrolled(call)) return {};
  const Tensor pivots = Elimination(call[0], {}).pivots, is_singular = any(pivots == 0, -1);
  return {where(is_singular, 0, prod(sign(pivots), -1)), where(is_singular, -HUGE_VAL, sum(log(abs(pivots)), -1))};
}

Tensor determinant(const Call& call) {
  if (!is_unrolled(call)) return {};
  const Tensor pivots = Elimination(call[0], {}).pivots;
  return where(any(pivots == 0, -1), 0, prod(pivots, -1));
}

// The op is linear along one axis, so what it does to an identity is its matrix.
Tensors transformed(const Call& call) {
  const int axis = call.settings<int>();
  const std::int64_t length = call[0].shape()[axis];
  if (!call.varies || length > most_unrolled) return {};
  Shape shape;
  while (detail::rank_of(shape) < axis) shape.push_back(1);
  shape.push_back(length);
  shape.push_back(length);
  const Tensor units = reshape(identity_for(moveaxis(call[0], axis, -1)), shape);
  Tensors results(call.outputs.size());
  for (std::size_t input = 0; input < call.inputs.size(); ++input) {
    Tensors operands(call.inputs.size(), zeros_like(units));
    operands[input] = units;
    for (std::size_t output = 0; In matrix : call.run_on(operands)) {
      const Tensor product = matmul(moveaxis(call[input], axis, -1), matrix_transpose(reshape(matrix, {-1, length})));
      detail::accumulate(results[output++], moveaxis(product, -1, axis));
    }
  }
  return results;
}

}  // namespace

Compositions matrix_compositions() {
  return {
      {"solve", solved},
      {"triangular_solve", substituted},
      {"cholesky", cholesky_factor},
      {"inv",
       [](const Call& call) {
         return is_unrolled(call) ? Elimination(call[0], identity_for(call[0])).solution : Tensor();
       }},
      {"det", determinant},
      {"slogdet", log_determinant},
      {"no_derivative", [](In a) { return zeros({}, a.dtype()); }},
      {"fft", transformed},
      {"ifft", transformed},
      {"rfft", transformed},
      {"irfft", transformed},
  };
}

}  // namespace tapegrad::exporter
