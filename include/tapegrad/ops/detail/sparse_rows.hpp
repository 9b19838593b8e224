// The rows of a lookup's gradient, for the library that sends them between processes.
#pragma once

#include <optional>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// A table that is zero but for `values[count, width]` at the int64 `positions[count]`.
struct SparseRows {
  Tensor positions, values;
};

/// The distinct rows of `x` along its first axis, if it is held as such on the CPU.
TAPEGRAD_API std::optional<SparseRows> sparse_rows_of(const Tensor& x);

/// The table of `shape`, held as rows. Those at one position add up, in their order.
TAPEGRAD_API Tensor from_sparse_rows(const SparseRows& rows, const Shape& shape);

}  // namespace tapegrad::detail
