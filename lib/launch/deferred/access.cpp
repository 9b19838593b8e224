#include "launch/deferred/access.hpp"

#include <utility>

#include "core/block.hpp"
#include "launch/copy.hpp"
#include "launch/deferred/paged.hpp"
#include "launch/deferred/sparse.hpp"

namespace tapegrad::kernel {
namespace {

bool picks_few(const Tensor& table, const Picking& picking) {
  return table.device().is_cpu() && are_few(picking.size(), table.size());
}

}  // namespace

Tensor indexable(const Tensor& x) { return detail::recipe_of(x) ? (*detail::recipe_of(x))->indexable(x) : x; }

Viewer::Viewer(const Tensor& x) : viewed_(indexable(x)) {
  const auto* recipe = detail::recipe_of(viewed_);
  strides_ = recipe ? (*recipe)->strides() : detail::strides_of(viewed_);
}

Tensor Viewer::view(const Shape& shape, const detail::Strides& strides, std::int64_t offset) const {
  const auto* recipe = detail::recipe_of(viewed_);
  return recipe ? (*recipe)->view(shape, strides, offset) : detail::make_view(viewed_, shape, strides, offset);
}

Tensor picked(std::string_view op, const Tensor& table, const Tensor& positions, const Picking& picking,
              const Shape& shape) {
  const bool is_at_hand = detail::is_contiguous(table) && !detail::is_unwritten(table);
  if (is_at_hand || !picks_few(table, picking)) return gather(op, table, positions, picking, shape);
  return read_runs(indexable(table), runs_of(positions, picking), shape);
}

Tensor overwritten(std::string_view op, const Tensor& table, const Tensor& positions, const Tensor& values,
                   const Picking& picking) {
  if (!picks_few(table, picking)) {
    Tensor result = copy(op, table, table.dtype());
    scatter_into(result, positions, contiguous(op, values), picking, Combine::replace);
    return result;
  }
  Runs runs = runs_of(positions, picking);
  if (has_few_pieces(table)) return overwrite_sparse(table, runs, values);
  PagedCopy changed(indexable(table));
  changed.write(std::move(runs), values);
  return std::move(changed).finish();
}

}  // namespace tapegrad::kernel
