// Eigenvalues or singular values that rounding cannot tell apart. Like the factorizations, this runs on the host.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <tapegrad/core/tensor.hpp>

#include "kernel/matrix_routines.hpp"

namespace tapegrad::kernel {

/// A run of equal values in one matrix of a batch.
struct Tie {
  std::int64_t matrix;
  std::int64_t first;
  std::int64_t end;
  /// Singular values of zero are tied with their own negatives, so even one alone is a tie.
  bool is_zero;
};

/// The ties in a batch of spectra.
struct Ties {
  bool singular;
  /// What the values were when the ties were found, as a constant.
  Tensor values;
  std::vector<Tie> of_values;
  /// These reach further, since a small gap that is known still leaves few digits in what is divided by it.
  std::vector<Tie> of_vectors;
};

/// Makes the sorted `values` equal where they differ only in their last bits of `dtype`. A function that treats them
/// alike then gives them equal cotangents, however steep it is.
void equalize_ties(host::Matrix values, DType dtype);

/// False if the values are too far apart for `find_ties` to find any.
bool may_have_ties(std::string_view op, const Tensor& values, bool singular);

/// Rounding the matrix's elements moves each value by about epsilon times its `sensitivity`.
Ties find_ties(std::string_view op, const Tensor& values, const Tensor& sensitivity, bool singular);

/// A number for each value that it shares with just those that it is tied to. That of a singular value of zero is -1.
Tensor tie_labels(std::string_view op, const Tensor& values, const std::vector<Tie>& ties);

/// The distance from 1 to the next number of a floating `dtype`.
double epsilon_of(DType dtype);

/// The relative error that the few roundings behind a matrix may have left in it.
inline double rounding_of(DType dtype) { return 16 * epsilon_of(dtype); }

/// The relative difference under which too few digits are left to divide by, or to be divided. Float32 has none to
/// spare for a wide margin, which among its many close values would find ties where there are none.
inline double least_gap_of(DType dtype) { return dtype == float32 ? 2 * rounding_of(dtype) : 0x1p-32; }

}  // namespace tapegrad::kernel
