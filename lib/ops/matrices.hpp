// What the files of linear algebra share.
#pragma once

#include <tapegrad/ops/linalg.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>

#include "launch/linalg/linalg.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {

inline void check_matrices(std::string_view op, const Tensor& a) {
  check_floating(op, a);
  check_rank_at_least(op, a, 2);
}

inline void check_square(std::string_view op, const Tensor& a) {
  check_matrices(op, a);
  if (a.shape()[-1] != a.shape()[-2]) {
    fail<ShapeError>(op, "needs square matrices in the last two axes, not ", a, ".");
  }
}

inline Tensor symmetric_part(const Tensor& x) { return (x + matrix_transpose(x)) * 0.5; }
inline Tensor skew_part(const Tensor& x) { return (x - matrix_transpose(x)) * 0.5; }

/// Vectors in shapes that scale the columns, or the rows, of matrices.
inline Tensor by_column(const Tensor& values) { return expand_dims(values, -2); }
inline Tensor by_row(const Tensor& values) { return expand_dims(values, -1); }

/// `triangular_solve` for a derivative, which is not finite where it does not exist, instead of being an error.
Tensor divide_by_triangle(const Tensor& a, const Tensor& b, kernel::host::Triangle triangle);

/// The primitives of the files of these names.
OpList decomposition_ops();
OpList spectral_decomposition_ops();
OpList spectrum_ops();

}  // namespace tapegrad::detail
