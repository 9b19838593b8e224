#include "import/math/scattering.hpp"

#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/segment.hpp>

#include "launch/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad::importer {
namespace {

// The table's own row is one more member of each segment, so that it shares the gradient in a tie.
Tensor reduced(decltype(segment_max)& reduce, const Tensor& table, const Tensor& positions, const Tensor& updates) {
  const std::int64_t count = positions.size();
  const Tensor ids = concatenate({arange(count, int64), last_of_each_row(positions, table.shape()[0])});
  const Tensor rows = reduce(concatenate({take(table, positions, 0), updates}), ids, count);
  return put(table, positions, unchecked_cast(rows, table.dtype()), 0);
}

}  // namespace

Shape spliced(const Shape& shape, int first, int last, const Shape& lengths) {
  Shape result(shape.begin(), shape.begin() + first);
  for (const std::int64_t length : lengths) result.push_back(length);
  for (int axis = last; axis < detail::rank_of(shape); ++axis) result.push_back(shape[axis]);
  return result;
}

Tensor as_rows(const Tensor& x, int count) {
  detail::check_rank_at_least("scatter", x, count);
  return detail::with_shape(x, spliced(x.shape(), 0, count, {detail::size_between(x.shape(), 0, count)}));
}

Tensor last_of_each_row(const Tensor& positions, std::int64_t length) {
  const Tensor blank = kernel::repeated("scatter", {length}, 0, int64, positions.device());
  return take(put(blank, positions, arange(positions.size(), int64), 0), positions, 0);
}

Tensor replaced(const Tensor& table, const Tensor& positions, const Tensor& updates) {
  return put(table, positions, updates, 0);
}

Tensor added(const Tensor& table, const Tensor& positions, const Tensor& updates) {
  if (table.dtype() == boolean) return cast(added(cast(table, int32), positions, cast(updates, int32)), boolean);
  return index_add(table, positions, updates, 0);
}

Tensor multiplied(const Tensor& table, const Tensor& positions, const Tensor& updates) {
  return reduced(segment_prod, table, positions, updates);
}

Tensor lowered(const Tensor& table, const Tensor& positions, const Tensor& updates) {
  return reduced(segment_min, table, positions, updates);
}

Tensor raised(const Tensor& table, const Tensor& positions, const Tensor& updates) {
  return reduced(segment_max, table, positions, updates);
}

}  // namespace tapegrad::importer
