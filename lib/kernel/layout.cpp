#include "kernel/layout.hpp"

#include <algorithm>
#include <numeric>

#include "core/block.hpp"
#include "kernel/backend.hpp"

namespace tapegrad::kernel {

AxisOrder order_in_memory(const Shape& shape, const detail::Strides& strides) {
  AxisOrder order{};
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t sorted = 1; sorted < shape.size(); ++sorted) {
    for (std::size_t at = sorted; at > 0 && std::abs(strides[order[at - 1]]) < std::abs(strides[order[at]]); --at) {
      std::swap(order[at - 1], order[at]);
    }
  }
  return order;
}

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
