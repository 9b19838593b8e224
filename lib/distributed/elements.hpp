// Tensors as MPI needs them: row-major bytes in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "distributed/ranks.hpp"

namespace tapegrad::detail {

struct Elements {
  /// Uninitialized.
  Elements(const Shape& shape, DType dtype);
  /// The elements of `x`, for reading only.
  explicit Elements(const Tensor& x);

  std::byte* at(std::int64_t index) const {
    return first + static_cast<std::size_t>(index) * item_size(tensor.dtype());
  }

  Tensor tensor;
  std::byte* first;
};

/// An MPI datatype of the size of one `dtype` element. MPI only moves the elements, so nothing else has to match.
MPI_Datatype unit_of(DType dtype);

/// `count` as the int that MPI takes. Throws if it does not fit.
int checked_count(std::int64_t count);

/// The ranks' tensors on the host, joined along the first axis. Rank i contributes `rows[i]` rows.
Tensor gather_rows(const Ranks& ranks, const Tensor& x, const std::vector<double>& rows);

/// `float32[2, 3]`.
std::string describe(DType dtype, const Shape& shape);

/// Requires all ranks to have this dtype and shape.
CollectiveSignature signature_of(DType dtype, const Shape& shape);
/// Requires all ranks to have variables of the same names, dtypes and shapes. The result refers to `variables`, which
/// must outlive it.
CollectiveSignature signature_of(const std::vector<Variable>& variables);

}  // namespace tapegrad::detail
