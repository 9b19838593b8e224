// The ties among eigenvalues or singular values, as the ops of their derivatives see them.
#pragma once

#include <initializer_list>
#include <span>

#include "launch/linalg/tied_derivatives.hpp"

namespace tapegrad::detail {

/// What is known of the ties in a whole batch, which ops keep among their attributes.
struct TieSummary {
  bool singular;
  bool of_values = false;  // whether any values are tied
  bool of_vectors = false;

  /// The lists that kernels take.
  kernel::Ties lists(const Tensor& table) const;
};

/// Ops take the table as an input, so that under vmap it is batched with their others.
struct Ties {
  /// Finds those among the `values` of `a`, which has the vectors `left` and `right`. Eigenvectors have no right ones.
  static Ties find(std::string_view op, const Tensor& a, const Tensor& values, const Tensor& left, const Tensor& right);

  Tensor row(kernel::TieRow which) const;

  /// What `kernel` gives for the lists and the `operands`, as a constant.
  using Kernel = Tensor (*)(const kernel::Ties& ties, std::span<const Tensor> operands);
  Tensor run(Kernel kernel, std::initializer_list<Tensor> operands) const;

  TieSummary summary;
  Tensor table;  // as `kernel::tie_table` gives it, or zeros if there is no tie
};

}  // namespace tapegrad::detail
