// Matrices that are given by some of their diagonals.
#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad::importer {

/// The diagonals from `lowest` to `highest` of matrices. Packed, they are the rows of a matrix, highest first, or a
/// vector if there is only one.
struct Band {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  /// Whether a short diagonal above, or below, the main one is padded at its start, and not at its end.
  bool upper_to_right = false;
  bool lower_to_right = false;

  std::int64_t count() const { return highest - lowest + 1; }
};

/// The band of each matrix of `x`, packed.
Tensor pack_band(const Tensor& x, const Band& band, const Operand& padding);

/// `x` with the diagonals in `packed` as its band.
Tensor with_band(const Tensor& x, const Band& band, const Tensor& packed);

/// Matrices with the diagonals in `packed`, and `padding` elsewhere. A length of -1 is the least that will do, and if
/// both are, the matrices are square.
Tensor unpack_band(const Tensor& packed, const Band& band, std::int64_t rows, std::int64_t columns,
                   const Tensor& padding);

/// Tridiagonal matrices, as three tensors `[..., n]` that hold an element of each row. The last of `above` and the
/// first of `below` are not read.
struct Tridiagonal {
  Tensor above;
  Tensor main;
  Tensor below;
};

/// The product with `x[..., n, k]`.
Tensor tridiagonal_product(const Tridiagonal& a, const Tensor& x);

/// The `x` whose product is `b[..., n, k]`, by elimination with partial pivoting. It is not finite if `a` is singular.
Tensor tridiagonal_solve(const Tridiagonal& a, const Tensor& b);

}  // namespace tapegrad::importer
