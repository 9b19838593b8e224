// A matrix as a product of triangular, orthogonal and diagonal ones.
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/slice.hpp>

#include "ops/matrices.hpp"

namespace tapegrad {
namespace {

using detail::accumulate;
using detail::divide_by_triangle;

Tensor transposed(const Tensor& x) { return matrix_transpose(x); }
Tensor symmetric_part(const Tensor& x) { return (x + transposed(x)) * 0.5; }
Tensor skew_part(const Tensor& x) { return (x - transposed(x)) * 0.5; }

// The symmetric matrix with the lower triangle of `x`.
Tensor mirrored(const Tensor& x) { return tril(x) + transposed(tril(x, -1)); }

// Vectors in shapes that scale the columns, or the rows, of matrices.
Tensor by_column(const Tensor& values) { return expand_dims(values, -2); }
Tensor by_row(const Tensor& values) { return expand_dims(values, -1); }

// What the vectors' derivatives divide by. It is zero at a tie, where they are taken not to turn into one another.
Tensor gaps(const Tensor& values) { return by_column(values) - by_row(values); }

struct Cholesky : General<Cholesky, Keeps::output> {
  static constexpr std::string_view name = "cholesky";

  static Tensor compute(const Tensor& a) { return kernel::cholesky(name, a); }

  // L^-1 x L^-T for a symmetric x, or the same with the transpose of L.
  static Tensor divide_both_sides(const Tensor& l, const Tensor& x, bool by_transpose) {
    const kernel::host::Triangle triangle{.lower = true, .transposed = by_transpose, .unit_diagonal = false};
    return divide_by_triangle(l, transposed(divide_by_triangle(l, x, triangle)), triangle);
  }

  static Tensor gradient(const OpCall& call, const Tensor& dl) {
    const Tensor& l = call.output();
    return symmetric_part(divide_both_sides(l, mirrored(matmul(transposed(l), tril(dl))), true)) * 0.5;
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    const Tensor change = divide_both_sides(call.output(), symmetric_part(tangents[0]), false);
    return tril(matmul(call.output(), (tril(change) + tril(change, -1)) * 0.5));
  }
};

struct Qr : General<Qr, Keeps::output> {
  static constexpr std::string_view name = "qr";

  static std::array<Tensor, 2> compute(const Tensor& a) { return kernel::qr(name, a); }

  static Tensor tall_gradient(const Tensor& q, const Tensor& r, const Tensor& dq, const Tensor& dr) {
    Tensor turn;
    if (dq.defined()) turn = -matmul(transposed(dq), q);
    if (dr.defined()) accumulate(turn, matmul(r, transposed(dr)));
    Tensor scaled = matmul(q, mirrored(turn));
    if (dq.defined()) scaled += dq;
    return transposed(
        divide_by_triangle(r, transposed(scaled), {.lower = false, .transposed = false, .unit_diagonal = false}));
  }

  static void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
    const Tensor& q = call.output(0);
    const Tensor& r = call.output(1);
    Tensor dq = cotangents[0];
    const Tensor dr = cotangents[1].defined() ? triu(cotangents[1]) : Tensor();
    const std::int64_t side = r.shape()[-2];
    if (side == r.shape()[-1]) {
      gradients[0] = tall_gradient(q, r, dq, dr);
      return;
    }
    // The leading square of a wide matrix decides q, and the rest of r is q^T times the rest of the matrix.
    const auto square = [&](const Tensor& x) { return slice(x, ellipsis(), range(0, side)); };
    const auto rest = [&](const Tensor& x) { return slice(x, ellipsis(), range(side, {})); };
    if (dr.defined()) accumulate(dq, matmul(q, matmul(rest(r), transposed(rest(dr)))));
    gradients[0] = concatenate({tall_gradient(q, square(r), dq, dr.defined() ? square(dr) : dr),
                                dr.defined() ? matmul(q, rest(dr)) : zeros_like(rest(r))},
                               -1);
  }
};

// left diag(values) right
Tensor recomposed(const Tensor& left, const Tensor& values, const Tensor& right) {
  return matmul(absorbing_multiply(left, by_column(values)), right);
}

// The diagonal of left^T x right^T, which is the transpose of that in `values`.
Tensor projected(const Tensor& left, const Tensor& x, const Tensor& right) {
  return sum(left * matmul(x, transposed(right)), -2);
}

struct Eigh : General<Eigh, Keeps::output> {
  static constexpr std::string_view name = "eigh";

  static std::array<Tensor, 2> compute(const Tensor& a) { return kernel::eigh(name, a); }

  static void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
    const Tensor& v = call.output(1);
    Tensor inner;
    if (cotangents[0].defined()) inner = diag_embed(cotangents[0]);
    if (cotangents[1].defined()) {
      accumulate(inner, divide_no_nan(skew_part(matmul(transposed(v), cotangents[1])), gaps(call.output(0))));
    }
    gradients[0] = symmetric_part(matmul(v, matmul(inner, transposed(v))));
  }

  static std::array<Tensor, 2> tangent(const OpCall& call, std::span<Tensor> tangents) {
    const Tensor& v = call.output(1);
    const Tensor inner = matmul(transposed(v), matmul(symmetric_part(tangents[0]), v));
    return {diagonal(inner), matmul(v, divide_no_nan(inner, gaps(call.output(0))))};
  }
};

struct Eigenvalues : General<Eigenvalues, Keeps::inputs> {
  static constexpr std::string_view name = "eigvalsh";

  static Tensor compute(const Tensor& a) { return kernel::eigenvalues(name, a); }

  static Tensor gradient(const OpCall& call, const Tensor& dy) {
    const Tensor v = eigh(call.input()).eigenvectors;
    return symmetric_part(recomposed(v, dy, transposed(v)));
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    const Tensor v = eigh(call.input()).eigenvectors;
    return projected(v, tangents[0], transposed(v));
  }
};

struct Svd : General<Svd, Keeps::output> {
  static constexpr std::string_view name = "svd";

  static std::array<Tensor, 3> compute(const Tensor& a) { return kernel::svd(name, a); }

  // What the orthonormal columns of `basis` cannot express of those of `x`, over the singular values.
  static Tensor outside(const Tensor& basis, const Tensor& x, const Tensor& s) {
    return divide_no_nan(x - matmul(basis, matmul(transposed(basis), x)), by_column(s));
  }

  static void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) {
    const Tensor& u = call.output(0);
    const Tensor& s = call.output(1);
    const Tensor& vh = call.output(2);
    const Tensor v = transposed(vh);
    const Tensor& du = cotangents[0];
    const Tensor dv = cotangents[2].defined() ? transposed(cotangents[2]) : Tensor();

    // Turning u and v against each other divides by sums of singular values, so u vh is differentiable at a tie.
    Tensor together;
    Tensor opposed;
    if (du.defined()) together = opposed = skew_part(matmul(transposed(u), du));
    if (dv.defined()) {
      const Tensor turn = skew_part(matmul(vh, dv));
      accumulate(together, turn);
      accumulate(opposed, -turn);
    }
    Tensor inner;
    if (together.defined()) inner = divide_no_nan(together, gaps(s)) + divide_no_nan(opposed, by_column(s) + by_row(s));
    if (cotangents[1].defined()) accumulate(inner, diag_embed(cotangents[1]));

    Tensor& da = gradients[0] = matmul(u, matmul(inner, vh));
    if (du.defined() && u.shape()[-2] > s.shape()[-1]) da += matmul(outside(u, du, s), vh);
    if (dv.defined() && v.shape()[-2] > s.shape()[-1]) da += matmul(u, transposed(outside(v, dv, s)));
  }
};

struct SingularValues : General<SingularValues, Keeps::inputs> {
  static constexpr std::string_view name = "svdvals";

  static Tensor compute(const Tensor& a) { return kernel::singular_values(name, a); }

  static Tensor gradient(const OpCall& call, const Tensor& dy) {
    const SvdResult factors = svd(call.input());
    return recomposed(factors.u, dy, factors.vh);
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    const SvdResult factors = svd(call.input());
    return projected(factors.u, tangents[0], factors.vh);
  }
};

}  // namespace

Tensor cholesky(const Tensor& a) {
  detail::check_square("cholesky", a);
  return run_op(Cholesky{}, a);
}

QrResult qr(const Tensor& a) {
  detail::check_matrices("qr", a);
  const auto [q, r] = run_op(Qr{}, a);
  return {q, r};
}

EighResult eigh(const Tensor& a) {
  detail::check_square("eigh", a);
  const auto [values, vectors] = run_op(Eigh{}, a);
  return {values, vectors};
}

Tensor eigvalsh(const Tensor& a) {
  detail::check_square("eigvalsh", a);
  return run_op(Eigenvalues{}, a);
}

SvdResult svd(const Tensor& a) {
  detail::check_matrices("svd", a);
  const auto [u, s, vh] = run_op(Svd{}, a);
  return {u, s, vh};
}

Tensor svdvals(const Tensor& a) {
  detail::check_matrices("svdvals", a);
  return run_op(SingularValues{}, a);
}

detail::OpList detail::decomposition_ops() { return list_ops<Cholesky, Qr, Eigh, Eigenvalues, Svd, SingularValues>(); }

}  // namespace tapegrad
