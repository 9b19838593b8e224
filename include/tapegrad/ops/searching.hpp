// Finding values among others, in any dtype. Indices and counts are int64.
#pragma once

#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

struct SearchsortedOptions {
  /// Puts a value after its equals instead of before them.
  bool right = false;
};

/// Where each of `values` would go in the last axis of `sorted`, which must be in the order that `sort` gives. If
/// `sorted` has other axes, `values` has the same, and each row is looked up in its own.
TAPEGRAD_API Tensor searchsorted(const Tensor& sorted, const Operand& values, SearchsortedOptions options = {});

/// Whether each element of `x` equals one of `candidates`, which may have any shape. NaN equals nothing.
TAPEGRAD_API Tensor isin(const Tensor& x, const Operand& candidates);

/// What `unique_all` gives.
struct UniqueAllResult {
  /// The distinct elements, as `unique_values` gives them.
  Tensor values;
  /// Where each value first occurs in the flattened input.
  Tensor indices;
  /// For each element of the input, and in its shape, which value it is.
  Tensor inverse_indices;
  /// How often each value occurs.
  Tensor counts;
};

/// What `unique_counts` gives.
struct UniqueCountsResult {
  Tensor values;
  Tensor counts;
};

/// What `unique_inverse` gives.
struct UniqueInverseResult {
  Tensor values;
  Tensor inverse_indices;
};

/// The distinct elements in rising order, with every NaN apart. A value's first occurrence gets its gradient.
TAPEGRAD_API Tensor unique_values(const Tensor& x);

/// The same, with some or all of what `UniqueAllResult` describes.
TAPEGRAD_API UniqueCountsResult unique_counts(const Tensor& x);
TAPEGRAD_API UniqueInverseResult unique_inverse(const Tensor& x);
TAPEGRAD_API UniqueAllResult unique_all(const Tensor& x);

}  // namespace tapegrad
