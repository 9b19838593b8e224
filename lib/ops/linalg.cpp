// Linear systems, inverses and determinants.
#include <limits>

#include <tapegrad/ops/trigonometry.hpp>

#include "launch/copy.hpp"
#include "ops/matrices.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using kernel::IfSingular;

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

  Tensor compute(const Tensor& a, const Tensor& b) const { return kernel::solve(name, a, b, transposed); }

  bool is_transposed() const { return transposed; }
  Solve adjoint() const { return {{}, !transposed}; }
  static Tensor part(Tensor a) { return a; }
};

struct TriangularSolve : System<TriangularSolve> {
  static constexpr std::string_view name = "triangular_solve";
  kernel::host::Triangle triangle;
  IfSingular if_singular;

  Tensor compute(const Tensor& a, const Tensor& b) const {
    return kernel::triangular_solve(name, a, b, triangle, if_singular);
  }

  bool is_transposed() const { return triangle.transposed; }
  TriangularSolve adjoint() const {
    return {{}, {triangle.lower, !triangle.transposed, triangle.unit_diagonal}, if_singular};
  }
  Tensor part(const Tensor& a) const {
    const int skipped = triangle.unit_diagonal ? 1 : 0;
    return triangle.lower ? tril(a, -skipped) : triu(a, skipped);
  }
};

template <class Op>
Tensor solve_checked(const Op& op, const Tensor& a, const Tensor& b) {
  detail::check_same_dtype(Op::name, a, b);
  detail::check_square(Op::name, a);
  if (b.rank() == 0 || b.shape()[b.rank() == 1 ? 0 : -2] != a.shape()[-1]) {
    fail<ShapeError>(
        Op::name, "needs a[..., n, n] and either b[n] or b[..., n, k], not ", a, " and ", b, ".",
        b.rank() > 1 && b.shape()[-1] == a.shape()[-1] ? " For a batch of vectors, use expand_dims(b, -1)." : "");
  }
  if (b.rank() == 1) return squeeze(run_op(op, a, expand_dims(b, -1)), -1);
  if (!detail::broadcast({a.shape().begin(), a.shape().end() - 2}, {b.shape().begin(), b.shape().end() - 2})) {
    fail<ShapeError>(Op::name, "batch dimensions do not broadcast: ", a, " and ", b, ".");
  }
  return run_op(op, a, b);
}

struct Inverse : builtin::General<Inverse, Keeps::output> {
  static constexpr std::string_view name = "inv";
  IfSingular if_singular;

  Tensor compute(const Tensor& a) const { return kernel::inverse(name, a, if_singular); }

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

// A number for each matrix, in a shape that broadcasts against them.
Tensor per_matrix(const Tensor& numbers) { return expand_dims(expand_dims(numbers, -1), -1); }

// The gradient of the determinant at the first input, differentiated along each of the others. The derivatives of a
// function are symmetric in their directions, so those of this op are the op again, and no order needs an inverse.
struct Cofactors : builtin::General<Cofactors, Keeps::inputs> {
  static constexpr std::string_view name = "cofactors";

  static Tensor compute(std::span<const Tensor> inputs) {
    return kernel::cofactors(name, inputs[0], inputs.subspan(1));
  }

  static Tensor gradient(const OpCall& call, const Tensor& direction, std::size_t input) {
    std::vector<Tensor> inputs;
    for (std::size_t i = 0; i < call.input_count(); ++i) {
      if (i == 0 || i != input) inputs.push_back(call.input(i));
    }
    inputs.push_back(direction);
    return run_op(Cofactors{}, std::span<const Tensor>(inputs));
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    Tensor total;
    for (std::size_t input = 0; input < tangents.size(); ++input) {
      if (call.wants(input)) detail::accumulate(total, gradient(call, tangents[input], input));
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
    const Tensor unit = diag_embed(kernel::repeated(name, {a.shape()[-1]}, 1, a.dtype(), a.device()));
    const Tensor inverse = run_op(Inverse{{}, IfSingular::divide}, where(regular, a, unit));
    return where(regular, matrix_transpose(inverse), spoiled(a, regular));
  }
  // NaN that depends on every element of its matrix, unless that is `regular`. A constant's derivatives would be zero.
  static Tensor spoiled(const Tensor& a, const Tensor& regular) {
    const Tensor offset = cast(where(regular, 0.0, std::numeric_limits<double>::quiet_NaN()), a.dtype());
    return sin(broadcast_to(sum(sin(a + offset), {-2, -1}, keepdims), a.shape()));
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

Tensor detail::divide_by_triangle(const Tensor& a, const Tensor& b, kernel::host::Triangle triangle) {
  return run_op(TriangularSolve{{}, triangle, IfSingular::divide}, a, b);
}

Tensor trace(const Tensor& x, std::int64_t offset) {
  detail::check_rank_at_least("trace", x, 2);
  return sum(diagonal(x, offset), -1);
}

Tensor solve(const Tensor& a, const Tensor& b) { return solve_checked(Solve{}, a, b); }

Tensor triangular_solve(const Tensor& a, const Tensor& b, const TriangularSolveOptions& options) {
  return solve_checked(
      TriangularSolve{{}, {options.lower, options.transposed, options.unit_diagonal}, IfSingular::fail}, a, b);
}

Tensor inv(const Tensor& a) {
  detail::check_square("inv", a);
  return run_op(Inverse{{}, IfSingular::fail}, a);
}

Tensor det(const Tensor& a) {
  detail::check_square("det", a);
  return run_op(Determinant{}, a);
}

SlogdetResult slogdet(const Tensor& a) {
  detail::check_square("slogdet", a);
  const auto [sign, logarithm] = run_op(LogDeterminant{}, a);
  return {sign, logarithm};
}

detail::OpList detail::linalg_ops() {
  OpList ops = list_ops<Solve, TriangularSolve, Inverse, Cofactors, Determinant, LogDeterminant>();
  for (const OpList& more : {decomposition_ops(), spectral_decomposition_ops(), spectrum_ops()}) {
    ops.insert(ops.end(), more.begin(), more.end());
  }
  return ops;
}

}  // namespace tapegrad
