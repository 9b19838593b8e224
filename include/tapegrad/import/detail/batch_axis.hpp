// What the command and an export take for the batch of a loaded model.
#pragma once

#include <tapegrad/import/model.hpp>

namespace tapegrad::detail {

inline bool has_free_first_axis(const TensorSpec& spec) {
  return !spec.shape || (!spec.shape->empty() && spec.shape->front() < 0);
}

/// Whether the derivatives of the output `y` by the input `x` are taken row by row.
inline bool share_batch_axis(const TensorSpec& output, const Tensor& y, const TensorSpec& input, const Tensor& x) {
  if (y.rank() == 0 || x.rank() == 0 || y.shape()[0] != x.shape()[0]) return false;
  // Beside a free length, an equal fixed one is a coincidence.
  if (has_free_first_axis(input)) return has_free_first_axis(output);
  // Of fixed lengths, a vector's counts its features, and so does that of a vector made from a matrix.
  return x.rank() > 1 && (y.rank() > 1 || y.size() == 1);
}

}  // namespace tapegrad::detail
