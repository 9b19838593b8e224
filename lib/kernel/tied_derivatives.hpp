// The terms of the derivatives of eigh and svd that would divide by the gaps within a tie.
//
// For `a = u diag(values) v^T` with k values, a change `da` is given as its perturbation `u^T da v`. If `u` is tall, m
// more rows follow, with the part of `da v` that `u` cannot express. A perturbation splits a tie unless its block there
// is a multiple of the identity, or for singular values of zero, unless it is zero.
//
// A change of the vectors is given as their turn: `u^T du`, with the same further rows, and below it for singular
// vectors `v^T dv`.
#pragma once

#include "kernel/ties.hpp"

namespace tapegrad::kernel {

/// What the tangents of a split tie's values are.
enum class IfSplit : bool { not_a_number, one_sided };

/// The tangents of the values.
Tensor value_tangents(std::string_view op, const Ties& ties, const Tensor& perturbation, IfSplit if_split);

/// How the vectors of each tie turn into one another: not at all, or by NaN if the tie is split.
Tensor tied_turn(std::string_view op, const Ties& ties, const Tensor& perturbation, const Shape& shape);

/// A perturbation's cotangent has that of the values on its diagonal. This is the rest of it in the ties' blocks: zero,
/// or NaN where the cotangents do not settle it. Either cotangent may be undefined.
Tensor tied_gradient(std::string_view op, const Ties& ties, const Tensor& of_values, const Tensor& of_turn,
                     const Shape& shape);

/// In each tie's block, `diag(weights)` in the basis that `perturbation` splits the tie along, or NaN where that leaves
/// unequal weights tied. It is zero elsewhere.
Tensor diagonal_along(std::string_view op, const Ties& ties, const Tensor& perturbation, const Tensor& weights);

}  // namespace tapegrad::kernel
