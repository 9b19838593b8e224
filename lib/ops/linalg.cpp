// Linear systems, inverses and determinants.
#include <utility>

#include <tapegrad/ops/complex.hpp>

#include "ops/matrices.hpp"
#include "ops/matrices/complex_forms.hpp"
#include "ops/matrices/undifferentiable.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::per_matrix;
using kernel::IfSingular;
using kernel::OnFailure;

// A system of equations `Op`, which says which `part` of its matrix it reads, and has an `adjoint`.
template <class Op>
struct System : builtin::General<Op, Keeps::first | Keeps::output> {
  static constexpr bool broadcasts = true;

  static void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
    const Op& op = detail::attributes_of<Op>(call);
    const Tensor& x = call.output();
    const Tensor db = run_op(op.adjoint(), call.input(0), cotangents[0]);
    gradients[1] = db;
    if (!call.wants(0)) return;
    gradients[0] = op.part(op.is_transposed() ? matmul(x, matrix_transpose(-db)) : matmul(-db, matrix_transpose(x)));
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    const Op& op = detail::attributes_of<Op>(call);
    Tensor change = tangents[1];
    if (call.wants(0)) {
      const Tensor da = op.part(tangents[0]);
      detail::accumulate(change, -matmul(op.is_transposed() ? matrix_transpose(da) : da, call.output()));
    }
    return run_op(op, call.input(0), change);
  }

  // Examples that share the matrix are more columns, so that it is factored once.
  void batched(const BatchedCall& call) const {
    if (call.is_batched(0)) return detail::batch_broadcasting(call);
    const Shape& own = detail::example_shape(call, 1);
    const Shape wide = detail::with_length(own, detail::rank_of(own) - 1, call.batch_size() * own[-1]);
    detail::run_again(call, static_cast<const Op*>(this),
                      std::array{call.input(0), reshape(moveaxis(call.input(1), 0, -2), wide)});
    Tensor& x = detail::outputs_of(call)[0];
    const Shape narrow = detail::with_length(x.shape(), x.rank() - 1, own[-1]);
    x = moveaxis(reshape(x, detail::with_axis(narrow, x.rank() - 1, call.batch_size())), -2, 0);
  }

  // Each column of the right-hand side is solved by itself.
  static int output_axis(const OpCall& call, std::size_t input, int axis) {
    const int from_end = detail::rank_of(call.input_shape(input)) - axis;
    return from_end > 2 || (input == 1 && from_end == 1) ? detail::broadcast_axis(call, input, axis) : detail::mixes;
  }
};

struct Solve : System<Solve> {
  static constexpr std::string_view name = "solve";
  // The transposed system is solved with the same factors, so it is never found singular when this one was not.
  bool transposed = false;
  OnFailure on_failure = {};

  auto settings() const { return transposed; }

  Tensor compute(const Tensor& a, const Tensor& b) const { return kernel::solve(name, a, b, transposed, on_failure); }

  bool is_transposed() const { return transposed; }
  Solve adjoint() const { return {{}, !transposed, on_failure}; }
  static Tensor part(Tensor a) { return a; }
};

struct TriangularSolve : System<TriangularSolve> {
  static constexpr std::string_view name = "triangular_solve";
  kernel::host::Triangle triangle;
  OnFailure on_failure;
  bool of_cholesky_factor = false;

  auto settings() const { return triangle; }

  Tensor compute(const Tensor& a, const Tensor& b) const {
    return kernel::triangular_solve(of_cholesky_factor ? "cholesky_solve" : name, a, b, triangle, on_failure);
  }

  bool is_transposed() const { return triangle.transposed; }
  TriangularSolve adjoint() const {
    return {{}, {triangle.lower, !triangle.transposed, triangle.unit_diagonal}, on_failure, of_cholesky_factor};
  }
  Tensor part(const Tensor& a) const {
    const int skipped = triangle.unit_diagonal ? 1 : 0;
    return triangle.lower ? tril(a, -skipped) : triu(a, skipped);
  }
};

// `solver` of a system whose right-hand side may be a vector.
Tensor solve_checked(std::string_view op, const Tensor& a, const Tensor& b, const auto& solver) {
  detail::check_same_precision(op, a, b);
  detail::check_square(op, a);
  detail::check_right_hand_side(op, a, b);
  return b.rank() == 1 ? squeeze(solver(a, expand_dims(b, -1)), -1) : solver(a, b);
}

// `op` on real or complex matrices. A complex `a` is given to it as blocks.
template <class Op>
Tensor run_system(Op op, const Tensor& a, const Tensor& b) {
  if (is_complex(a.dtype())) {
    op.on_failure.of_blocks = true;
    return detail::from_paired_rows(run_op(op, detail::to_blocks(a), detail::paired_rows(b)));
  }
  return is_complex(b.dtype()) ? detail::from_interleaved(run_op(op, a, detail::interleaved(b))) : run_op(op, a, b);
}

// The blocks of a complex triangle are a triangle only if its diagonal is real, so each equation is first turned by the
// phase of its pivot.
Tensor run_triangular(TriangularSolve op, const Tensor& a, const Tensor& b) {
  if (!is_complex(a.dtype())) return run_system(op, a, b);
  const bool transposed = std::exchange(op.triangle.transposed, false);
  const Tensor oriented = transposed ? matrix_transpose(a) : a;
  op.triangle.lower = op.triangle.lower != transposed;
  const Tensor strict = op.triangle.lower ? tril(oriented, -1) : triu(oriented, 1);
  if (op.triangle.unit_diagonal) return run_system(op, strict, b);
  const Tensor pivots = diagonal(a);
  const Tensor sizes = abs(stop_gradient(pivots));
  const Tensor turns = conj(pivots) / where(sizes == 0, 1, sizes);
  return run_system(op, strict * detail::by_row(turns) + diag_embed(real(pivots * turns)), b * detail::by_row(turns));
}

struct Inverse : builtin::General<Inverse, Keeps::output> {
  static constexpr std::string_view name = "inv";
  OnFailure on_failure;

  Tensor compute(const Tensor& a) const { return kernel::inverse(name, a, on_failure); }

  static Tensor gradient(const OpCall& call, const Tensor& dy) {
    const Tensor y = matrix_transpose(call.output());
    return -matmul(y, matmul(dy, y));
  }
  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    return -matmul(call.output(), matmul(tangents[0], call.output()));
  }
  static constexpr auto output_axis = detail::leading_axis<2>;
  static constexpr auto batched = detail::batch_leading;
};

Tensor run_inverse(const Tensor& a, IfSingular action) {
  return detail::through_blocks(
      a, [&](const Tensor& x) { return run_op(Inverse{{}, {action, is_complex(a.dtype())}}, x); });
}

// The gradient of the determinant at the first input, differentiated along each of the others. The derivatives of a
// function are symmetric in their directions, so those of this op are the op again, and no order needs an inverse.
struct Cofactors : builtin::General<Cofactors, Keeps::inputs> {
  static constexpr std::string_view name = "cofactors";
  bool interleaved = false;  // whether the matrices are complex

  Tensor compute(std::span<const Tensor> inputs) const {
    return kernel::cofactors(name, inputs[0], inputs.subspan(1), interleaved);
  }

  Tensor along(const OpCall& call, const Tensor& direction, std::size_t input) const {
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < call.input_count(); ++i) {
      if (i == 0 || i != input) inputs.push_back(call.input(i));
    }
    inputs.push_back(direction);
    return run_op(*this, std::span<const Tensor>(inputs));
  }

  Tensor conjugated(const Tensor& x) const {
    return interleaved ? detail::interleaved(conj(detail::from_interleaved(x))) : x;
  }

  Tensor gradient(const OpCall& call, const Tensor& cotangent, std::size_t input) const {
    return conjugated(along(call, conjugated(cotangent), input));
  }

  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    Tensor total;
    for (std::size_t input = 0; input < tangents.size(); ++input) {
      if (call.wants(input)) detail::accumulate(total, along(call, tangents[input], input));
    }
    return total;
  }
  static constexpr auto output_axis = detail::leading_axis<2>;
  static constexpr auto batched = detail::batch_leading;
};

struct Determinant : builtin::General<Determinant, Keeps::inputs> {
  static constexpr std::string_view name = "det";

  static Tensor compute(const Tensor& a) { return kernel::determinant(name, a); }

  static Tensor slope(const OpCall& call) { return run_op(Cofactors{}, std::span(&call.input(), 1)); }
  static Tensor gradient(const OpCall& call, const Tensor& dy) {
    return detail::chain_multiply(per_matrix(dy), slope(call));
  }
  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    return sum(detail::chain_multiply(tangents[0], slope(call)), {-2, -1});
  }
  static constexpr auto output_axis = detail::leading_axis<2>;
  static constexpr auto batched = detail::batch_leading;
};

struct LogDeterminant : builtin::General<LogDeterminant> {
  static constexpr std::string_view name = "slogdet";

  static std::array<Tensor, 2> compute(const Tensor& a) { return kernel::log_determinant(name, a); }

  // NaN where the logarithm is not finite. Such a matrix is kept from the inverse, so that a mask can hide it from
  // derivatives of every order.
  static Tensor slope(const OpCall& call) {
    const Tensor& a = call.input();
    const Tensor sign = per_matrix(stop_gradient(call.output(0)));
    const Tensor regular = square(sign) == 1;
    const Tensor inverse = detail::regular_inverse(where(regular, a, detail::identity_like(a)));
    return where(regular, matrix_transpose(inverse), detail::spoiled(where(regular, 0, a)));
  }
  static void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
    if (cotangents[1].defined()) gradients[0] = detail::chain_multiply(per_matrix(cotangents[1]), slope(call));
  }
  static std::array<Tensor, 2> tangent(const OpCall& call, std::span<Tensor> tangents) {
    return {Tensor(), sum(detail::chain_multiply(tangents[0], slope(call)), {-2, -1})};
  }
  static constexpr auto output_axis = detail::leading_axis<2>;
  static constexpr auto batched = detail::batch_leading;
};

}  // namespace

void detail::check_right_hand_side(std::string_view op, const Tensor& a, const Tensor& b) {
  if (b.rank() == 0 || b.shape()[b.rank() == 1 ? 0 : -2] != a.shape()[-2]) {
    fail<ShapeError>(
        op, "needs a[..., n, ", a.shape()[-2] == a.shape()[-1] ? "n" : "p", "] and either b[n] or b[..., n, k], not ",
        a, " and ", b, ".",
        b.rank() > 1 && b.shape()[-1] == a.shape()[-2] ? " For a batch of vectors, use expand_dims(b, -1)." : "");
  }
  if (b.rank() > 1 && !broadcast({a.shape().begin(), a.shape().end() - 2}, {b.shape().begin(), b.shape().end() - 2})) {
    fail<ShapeError>(op, "batch dimensions do not broadcast: ", a, " and ", b, ".");
  }
}

Tensor detail::identity_like(const Tensor& a) {
  const DeviceScope beside(a.device());
  return eye(a.shape()[-1], a.dtype());
}

Tensor detail::divide_by_triangle(const Tensor& a, const Tensor& b, kernel::host::Triangle triangle) {
  return run_triangular({{}, triangle, {IfSingular::divide}}, a, b);
}

Tensor detail::regular_inverse(const Tensor& a) { return run_inverse(a, IfSingular::divide); }

Tensor detail::interleaved_cofactors(const Tensor& a) {
  return run_op(Cofactors{{}, /*interleaved=*/true}, std::span(&a, 1));
}

Tensor trace(const Tensor& x, std::int64_t offset) {
  detail::check_rank_at_least("trace", x, 2);
  return sum(diagonal(x, offset), -1);
}

Tensor solve(const Tensor& a, const Tensor& b) {
  return solve_checked("solve", a, b, [](const Tensor& x, const Tensor& y) { return run_system(Solve{}, x, y); });
}

Tensor solve_or_nan(const Tensor& a, const Tensor& b) {
  return solve_checked("solve_or_nan", a, b, [](const Tensor& matrix, const Tensor& sides) {
    const Solve op{{}, /*transposed=*/false, {IfSingular::spoil}};
    Tensor x = run_system(op, matrix, sides);
    const Tensor failed = detail::failures_in(x);
    if (!failed.defined()) return x;
    const Tensor safe = run_system(op, where(failed, detail::identity_like(matrix), matrix), where(failed, 0, sides));
    return detail::undifferentiable_where(failed, detail::nan_where(failed, safe, matrix), sides);
  });
}

Tensor triangular_solve(const Tensor& a, const Tensor& b, const TriangularSolveOptions& options) {
  return solve_checked(TriangularSolve::name, a, b, [&](const Tensor& matrix, const Tensor& sides) {
    return run_triangular({{}, {options.lower, options.transposed, options.unit_diagonal}, {}}, matrix, sides);
  });
}

Tensor cholesky_solve(const Tensor& l, const Tensor& b) {
  return solve_checked("cholesky_solve", l, b, [](const Tensor& factor, const Tensor& sides) {
    TriangularSolve op{{}, {.lower = true, .transposed = false, .unit_diagonal = false}, {}, true};
    const Tensor halfway = run_triangular(op, factor, sides);
    op.triangle.transposed = true;
    return run_triangular(op, is_complex(factor.dtype()) ? conj(factor) : factor, halfway);
  });
}

Tensor inv(const Tensor& a) {
  detail::check_square("inv", a);
  return run_inverse(a, IfSingular::fail);
}

Tensor inv_or_nan(const Tensor& a) {
  detail::check_square("inv_or_nan", a);
  return detail::with_failures_confined(a, [](const Tensor& x) { return run_inverse(x, IfSingular::spoil); });
}

Tensor det(const Tensor& a) {
  detail::check_square("det", a);
  return is_complex(a.dtype()) ? detail::complex_det(a) : run_op(Determinant{}, a);
}

SlogdetResult slogdet(const Tensor& a) {
  detail::check_square("slogdet", a);
  if (is_complex(a.dtype())) return detail::complex_slogdet(a);
  const auto [sign, logarithm] = run_op(LogDeterminant{}, a);
  return {sign, logarithm};
}

detail::OpList detail::linalg_ops() {
  OpList ops = list_ops<Solve, TriangularSolve, Inverse, Cofactors, Determinant, LogDeterminant>();
  for (const OpList& more :
       {complex_determinant_ops(), complex_spectrum_ops(), decomposition_ops(), eigenvalues_ops(), polar_ops(),
        powers_ops(), pseudoinverse_ops(), spectral_decomposition_ops(), spectrum_ops(), undifferentiable_ops()}) {
    ops.insert(ops.end(), more.begin(), more.end());
  }
  return ops;
}

}  // namespace tapegrad
