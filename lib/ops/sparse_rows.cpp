#include <tapegrad/ops/detail/sparse_rows.hpp>

#include "launch/deferred/sparse.hpp"
#include "ops/lookup.hpp"

namespace tapegrad::detail {

std::optional<SparseRows> sparse_rows_of(const Tensor& x) {
  const auto rows = x.rank() > 0 && x.device().is_cpu() ? kernel::held_rows(x) : std::nullopt;
  if (!rows || rows->picking.length != x.shape()[0]) return std::nullopt;
  return SparseRows{rows->positions, rows->values};
}

Tensor from_sparse_rows(const SparseRows& rows, const Shape& shape) {
  return ungather(rows.values, rows.positions, shape);
}

}  // namespace tapegrad::detail
