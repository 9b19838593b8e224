#include "launch/layout.hpp"

#include "core/block.hpp"
#include "launch/allocate.hpp"

namespace tapegrad::kernel {

std::optional<AxisOrder> permutation_of(const Tensor& x) {
  if (detail::is_contiguous(x) || x.size() == 0) return std::nullopt;
  const detail::Strides strides = detail::strides_of(x);
  const AxisOrder order = order_in_memory(x.shape(), strides);
  if (!detail::is_row_major(in_order(x.shape(), order), in_order(strides, order))) return std::nullopt;
  return order;
}

Tensor allocate_permuted(std::string_view op, const Tensor& x, DType dtype) {
  return detail::make_view(allocate(op, x.shape(), dtype, x.device()), x.shape(), detail::strides_of(x));
}

}  // namespace tapegrad::kernel
