// The terms of the derivatives of eigh and svd that would divide by the gap between tied values. Let
// `a = u diag(values) v^T`, with k values.
//
// The "perturbation" is a change `da` in the basis of the vectors: `u^T da v`. If `u` is tall, m more rows follow, with
// the part of `da v` that lies outside the span of `u`.
//
// A perturbation "splits" a tie, and so makes its values differ, unless the tie's block of it is a multiple of the
// identity. For singular values of zero, that block must be zero.
//
// The "turn" is the change of the vectors in the same basis: `u^T du`, with the same extra rows. For singular vectors,
// `v^T dv` follows below it.
#pragma once

#include "launch/linalg/ties.hpp"

namespace tapegrad::kernel {

/// The tangents to give for the values of a tie that is split.
enum class IfSplit : bool { not_a_number, one_sided };

/// The tangents of the values.
Tensor value_tangents(std::string_view op, const Ties& ties, const Tensor& perturbation, IfSplit if_split);

/// The part of the turn within each tie: zero, or NaN if the tie is split.
Tensor tied_turn(std::string_view op, const Ties& ties, const Tensor& perturbation, const Shape& shape);

/// The off-diagonal part of the perturbation's cotangent within each tie's block. (The diagonal is the values'
/// cotangent.) It is zero, or NaN where the cotangents of the values and of the turn do not determine it. Either of
/// those may be undefined.
Tensor tied_gradient(std::string_view op, const Ties& ties, const Tensor& of_values, const Tensor& of_turn,
                     const Shape& shape);

/// In each tie's block, `diag(weights)` in the basis that diagonalizes `perturbation` there. It is NaN where the
/// perturbation leaves values with unequal weights tied, and zero outside the blocks.
Tensor diagonal_along(std::string_view op, const Ties& ties, const Tensor& perturbation, const Tensor& weights);

}  // namespace tapegrad::kernel
