#include "kernel/rows.hpp"

#include <utility>

#include "core/block.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::kernel {
namespace {

Tensor exchange_with_last(const Tensor& x, int axis) {
  const int last = x.rank() - 1;
  if (axis == last) return x;
  Shape shape = x.shape();
  detail::Strides strides = detail::strides_of(x);
  std::swap(shape[axis], shape[last]);
  std::swap(strides[static_cast<std::size_t>(axis)], strides[static_cast<std::size_t>(last)]);
  return detail::make_view(x, shape, strides);
}

}  // namespace

Tensor map_rows(std::string_view op, RowFunction function, int axis, const Tensor& first, const Tensor& second) {
  const Tensor a = contiguous(op, exchange_with_last(first, axis));
  const Tensor b = second.defined() ? contiguous(op, exchange_with_last(second, axis)) : a;
  const Tensor output = allocate(op, a.shape(), a);
  if (output.size() > 0) {
    const std::int64_t length = a.shape()[-1];
    backend_of(a.device())
        .rows({function,
               a.dtype(),
               {detail::data_of(a), detail::data_of(b)},
               detail::data_of(output),
               a.size() / length,
               length});
  }
  return exchange_with_last(output, axis);
}

}  // namespace tapegrad::kernel
