// Perturbation theory for eigh and svd, which holds at ties or gives NaN there.
#pragma once

#include "ops/ties.hpp"

namespace tapegrad::detail {

/// The values of a decomposition with its left and right vectors as columns, or a derivative of those. Eigenvectors
/// are the left ones, and have no right ones.
struct Factors {
  Tensor values;
  Tensor left = {};
  Tensor right = {};
};

/// A batch of matrices as `left diag(values) right^T`. Every method is differentiable.
/// launch/linalg/tied_derivatives.hpp says what a perturbation and a turn are.
class Spectrum {
 public:
  /// Finds the ties among the `factors` of `a`.
  Spectrum(std::string_view op, const Tensor& a, Factors factors);
  Spectrum(Factors factors, Ties ties);

  const Factors& factors() const { return factors_; }
  const Ties& ties() const { return ties_; }

  /// The perturbation that a change of the matrices is, and its transpose.
  Tensor perturbation(const Tensor& change) const;
  Tensor matrix(const Tensor& perturbation) const;

  /// The tangents of the values, which are one-sided where a tie is split, and of all the factors.
  Tensor value_tangents(const Tensor& perturbation) const;
  Factors tangents(const Tensor& perturbation) const;

  /// The cotangent of the perturbation. Some of `cotangents` may be undefined.
  Tensor gradient(const Factors& cotangents) const;

  /// `diag(weights)`, where the weights of a tie belong to the vectors into which `perturbation` splits it.
  Tensor diagonal_along(const Tensor& perturbation, const Tensor& weights) const;

  /// How `left diag(weights) right^T` changes for fixed weights, as a perturbation. This map is its own transpose.
  Tensor divided_differences(const Tensor& weights, const Tensor& perturbation) const;

 private:
  struct Divisors;

  bool is_singular() const { return ties_.summary.singular; }
  bool is_wide() const;
  bool is_rectangular() const;
  const Tensor& long_vectors() const;
  const Tensor& short_vectors() const;
  Divisors divisors(kernel::TieRow labels) const;
  Tensor last_order(const Tensor& terms, bool at_any_tie) const;
  Tensor coordinates(const Tensor& columns) const;
  Tensor columns(const Tensor& coordinates) const;
  Tensor gradient_in_ties(const Tensor& of_values, const Tensor& of_turn) const;

  Factors factors_;
  Ties ties_;
};

}  // namespace tapegrad::detail
