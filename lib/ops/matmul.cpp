#include <tapegrad/ops/matmul.hpp>

#include <algorithm>

#include "dispatch/observer.hpp"
#include "launch/deferred/sparse.hpp"
#include "launch/gemm.hpp"
#include "launch/magnitudes.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::with_shape;

// All the rows of a batch of matrices, as one matrix.
Tensor stacked_rows(const Tensor& x) {
  return with_shape(x, {detail::size_between(x.shape(), 0, x.rank() - 1), x.shape()[-1]});
}

// `matmul` of operands that are known to fit.
Tensor product(const Tensor& a, const Tensor& b);

// Rows that are one row broadcast, as in the gradient of a sum or the seed of a Jacobian, need one product.
Tensor multiplied(std::string_view op, const Tensor& a, const Tensor& b, const Tensor& bias = {}) {
  const std::size_t rows = a.shape().size() - 2;
  if (detail::is_contiguous(a) || a.shape()[rows] < 2 || detail::strides_of(a)[rows] != 0)
    return kernel::gemm(op, a, b, bias);
  const Tensor first = detail::make_view(a, detail::with_length(a.shape(), a.rank() - 2, 1), detail::strides_of(a));
  const Tensor row = kernel::gemm(op, first, b, bias);
  const Shape shape = detail::with_length(row.shape(), row.rank() - 2, a.shape()[rows]);
  detail::checked_size(op, shape);
  return detail::make_view(row, shape, detail::broadcast_strides(row.shape(), detail::strides_of(row), shape));
}

// A product that stays deferred, as its two factors, unless an observer is there to time it or to check it.
struct ThinProduct : builtin::Discrete<ThinProduct> {
  static constexpr std::string_view name = "thin_product";

  static Tensor compute(const Tensor& a, const Tensor& b) {
    return detail::is_observed() ? kernel::gemm(name, a, b) : kernel::sparse_product(a, b);
  }
};

// A NaN or an infinity in a row of `x` that was discarded would spoil a whole row of the gradient.
Tensor without_discarded_rows(const Tensor& x, const Tensor& dy) {
  return where(isfinite(x) || any(dy != 0, -1, keepdims), x, 0);
}

// Such a row shows in the first column. A GPU is not checked, since that would mean waiting for it.
bool has_spoiled_row(const Tensor& gradient) {
  if (!gradient.device().is_cpu() || gradient.size() == 0) return false;
  return !kernel::all_finite(detail::make_view(gradient, {gradient.shape()[0]}, {detail::strides_of(gradient)[0]}));
}

// The gradient of a matrix that multiplies a whole batch is one product, with no sum over the batch after it.
Tensor shared_matrix_gradient(const Tensor& x, const Tensor& dy) {
  const Tensor columns = matrix_transpose(stacked_rows(x));
  const Tensor rows = stacked_rows(dy);
  // A weight that multiplies few rows at a time is often used many times, as in a recurrence, and adding up its
  // gradients would cost as much as computing them. So the factors are kept, and multiplied straight into the sum.
  const std::int64_t size = columns.shape()[0] * rows.shape()[1];
  const bool thin = size >= 4096 && x.size() > 0 && 2 * (x.size() + dy.size()) <= size;
  const bool is_batched = detail::any_batched(x, dy);
  if (thin && !is_batched && detail::may_fuse_rule() && (!x.device().is_cpu() || kernel::all_finite(x)))
    return run_op(ThinProduct{}, columns, rows);
  const auto without_discarded = [&] {
    return product(matrix_transpose(stacked_rows(without_discarded_rows(x, dy))), rows);
  };
  if (is_batched) return x.device().is_cpu() && !kernel::all_finite(x) ? without_discarded() : product(columns, rows);
  const Tensor gradient = product(columns, rows);
  return has_spoiled_row(gradient) ? without_discarded() : gradient;
}

// Every example's `rows` times one `matrix`, as one product. That of a contiguous batch is one already.
Tensor product_with_shared(const Tensor& rows, const Tensor& matrix) {
  if (!detail::any_batched(matrix)) return product(rows, matrix);
  return reshape(product(stacked_rows(rows), matrix),
                 detail::with_length(rows.shape(), rows.rank() - 1, matrix.shape()[1]));
}

Tensor batched_product(const BatchedCall& call) {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  if (!call.is_batched(1) && b.rank() == 2) return product_with_shared(a, b);
  // A matrix times a few columns for each example is best done as the transposed product.
  if (!call.is_batched(0) && a.rank() == 2 && b.shape()[-1] < b.shape()[-2]) {
    return matrix_transpose(product_with_shared(matrix_transpose(b), matrix_transpose(a)));
  }
  const int rank =
      std::max(detail::rank_of(detail::example_shape(call, 0)), detail::rank_of(detail::example_shape(call, 1)));
  return product(call.is_batched(0) ? detail::with_example_rank(a, rank) : a,
                 call.is_batched(1) ? detail::with_example_rank(b, rank) : b);
}

struct Matmul : builtin::Bilinear<Matmul> {
  static constexpr std::string_view name = "matmul";
  static constexpr bool broadcasts = true;

  static int output_axis(const OpCall& call, std::size_t input, int axis) {
    const int summed = detail::rank_of(call.input_shape(input)) - (input == 0 ? 1 : 2);
    return axis == summed ? detail::mixes : detail::broadcast_axis(call, input, axis);
  }

  static Tensor compute(const Tensor& a, const Tensor& b) { return multiplied(name, a, b); }
  static constexpr auto batched = batched_product;

  static Tensor gradient(const OpCall& call, const Tensor& dy, std::size_t input) {
    if (input == 0) return product(dy, matrix_transpose(call.input(1)));
    if (call.input_shape(1).size() == 2) return shared_matrix_gradient(call.input(0), dy);
    return matmul(matrix_transpose(call.input(0)), dy);
  }
};

Tensor product(const Tensor& a, const Tensor& b) { return run_op(Matmul{}, a, b); }

struct Affine : builtin::General<Affine> {
  static constexpr std::string_view name = "linear";

  // As in a product, each operand is needed only for the other's derivative.
  static constexpr detail::OpDefinition define() {
    detail::OpDefinition op = Trusted::define();
    op.keeps = {Keeps::second, Keeps::first, Keeps::nothing};
    op.linearity = detail::Linearity::bilinear;
    return op;
  }

  static int output_axis(const OpCall& call, std::size_t input, int axis) {
    return (input < 2 ? Matmul::output_axis : detail::broadcast_axis)(call, input, axis);
  }

  static Tensor compute(const Tensor& x, const Tensor& weights, const Tensor& bias) {
    return multiplied(name, x, weights, bias);
  }

  static Tensor batched(const BatchedCall& call) {
    const Tensor& bias = call.input(2);
    if (!call.is_batched(1) && !call.is_batched(2)) return run_op(Affine{}, call.input(0), call.input(1), bias);
    const int rank = detail::rank_of(detail::example_shape(call));
    const bool multiplies_batch = call.is_batched(0) || call.is_batched(1);
    return (multiplies_batch ? batched_product(call) : product(call.input(0), call.input(1))) +
           (call.is_batched(2) ? detail::with_example_rank(bias, rank) : bias);
  }

  static Tensor gradient(const OpCall& call, const Tensor& dy, std::size_t input) {
    return input < 2 ? Matmul::gradient(call, dy, input) : detail::sum_to_shape(dy, call.input_shape(2));
  }

  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) {
    Tensor total = tangents[2];
    if (call.wants(0)) detail::accumulate(total, matmul(tangents[0], call.input(1)));
    if (call.wants(1)) detail::accumulate(total, matmul(call.input(0), tangents[1]));
    return total.shape() == call.output_shape() ? total : broadcast_to(total, call.output_shape());
  }
};

void check_inner_dimensions(std::string_view op, const Tensor& a, const Tensor& b) {
  if (a.shape()[-1] == b.shape()[b.rank() == 1 ? 0 : -2]) return;
  fail<ShapeError>(op, "inner dimensions differ: ", a, " and ", b, ".",
                   a.shape()[-1] == b.shape()[-1] ? " Transpose the second operand?"
                                                  : " The first needs a column for each row of the second.");
}

}  // namespace

Tensor matmul(const Tensor& a, const Tensor& b) {
  detail::check_same_precision("matmul", a, b);
  if (a.dtype() == boolean) fail<DTypeError>("matmul", "is not defined for ", a, ". Use cast(x, int32).");
  if (a.rank() == 0 || b.rank() == 0) {
    fail<ShapeError>("matmul", "needs operands of rank 1 or more, not ", a, " and ", b, ". Scale with * instead.");
  }
  check_inner_dimensions("matmul", a, b);
  if (b.rank() == 1) {
    const Tensor column = matmul(a, reshape(b, {b.size(), 1}));
    return reshape(column, detail::without_axis(column.shape(), column.rank() - 1));
  }
  if (a.rank() == 1) {
    const Tensor row = matmul(reshape(a, {1, a.size()}), b);
    return reshape(row, detail::without_axis(row.shape(), row.rank() - 2));
  }
  if (a.rank() > 2 && b.rank() > 2 &&
      !detail::broadcast({a.shape().begin(), a.shape().end() - 2}, {b.shape().begin(), b.shape().end() - 2})) {
    fail<ShapeError>("matmul", "batch dimensions do not broadcast: ", a, " and ", b, ".");
  }
  return run_op(Matmul{}, a, b);
}

Tensor linear(const Tensor& x, const Tensor& weights, const Tensor& bias) {
  detail::check_same_precision("linear", x, weights);
  detail::check_same_precision("linear", x, bias);
  detail::check_floating_or_complex("linear", x);
  if (x.rank() == 0 || weights.rank() != 2 || bias.rank() != 1 || bias.size() != weights.shape()[1]) {
    fail<ShapeError>("linear", "needs x[..., inputs], weights[inputs, outputs] and bias[outputs], not ", x, ", ",
                     weights, " and ", bias, ".");
  }
  check_inner_dimensions("linear", x, weights);
  if (is_complex(x.dtype()) || is_complex(weights.dtype()) || is_complex(bias.dtype()))
    return matmul(x, weights) + bias;
  if (x.rank() == 1) return reshape(run_op(Affine{}, reshape(x, {1, x.size()}), weights, bias), bias.shape());
  return run_op(Affine{}, x, weights, bias);
}

detail::OpList detail::matmul_ops() { return list_ops<Matmul, Affine>(); }

}  // namespace tapegrad
