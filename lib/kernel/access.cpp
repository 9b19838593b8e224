#include "kernel/access.hpp"

#include <utility>

#include "core/block.hpp"
#include "kernel/copy.hpp"
#include "kernel/paged.hpp"
#include "kernel/sparse.hpp"

namespace tapegrad::kernel {
namespace {

bool picks_few(const Tensor& table, const Picking& picking) {
  return table.device().is_cpu() && are_few(picking.size(), table.size());
}

}  // namespace

Viewer::Viewer(const Tensor& x)
    : viewed_(without_pieces(x)), strides_(is_paged(viewed_) ? paged_strides(viewed_) : detail::strides_of(viewed_)) {}

Tensor Viewer::view(const Shape& shape, const detail::Strides& strides, std::int64_t offset) const {
  return (is_paged(viewed_) ? paged_view : detail::make_view)(viewed_, shape, strides, offset);
}

Tensor picked(std::string_view op, const Tensor& table, const Tensor& positions, const Picking& picking,
              const Shape& shape) {
  const bool is_at_hand = detail::is_contiguous(table) && !is_unwritten(table);
  if (is_at_hand || !picks_few(table, picking)) return gather(op, table, positions, picking, shape);
  return read_runs(without_pieces(table), runs_of(positions, picking), shape);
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
  PagedCopy changed(without_pieces(table));
  changed.write(std::move(runs), values);
  return std::move(changed).finish();
}

bool is_unwritten(const Tensor& x) { return is_unwritten_paged(x) || is_unwritten_sparse(x); }

}  // namespace tapegrad::kernel
