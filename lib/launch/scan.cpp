#include "launch/scan.hpp"

#include <algorithm>

#include "core/block.hpp"
#include "launch/allocate.hpp"
#include "launch/backend.hpp"
#include "launch/copy.hpp"
#include "launch/layout.hpp"

namespace tapegrad::kernel {

Tensor scan(std::string_view op, Scan kind, Sweep sweep, const Tensor& x, const Tensor& factors) {
  if (const auto order = factors.defined() ? std::nullopt : permutation_of(x)) {
    sweep.axis = static_cast<int>(std::ranges::find(*order, sweep.axis) - order->begin());
    const Tensor in_memory = detail::make_view(x, in_order(x.shape(), *order), in_order(detail::strides_of(x), *order));
    return detail::make_view(scan(op, kind, sweep, in_memory), x.shape(), detail::strides_of(x));
  }
  const Shape& shape = x.shape();
  Tensor output = allocate(op, shape, x);
  if (output.size() == 0) return output;
  const Tensor first = contiguous(op, x);
  const Tensor second = factors.defined() ? contiguous(op, factors) : first;
  backend_of(x.device())
      .scan({kind, x.dtype(), sweep.exclusive, sweep.reverse, detail::data_of(first), detail::data_of(second),
             detail::data_of(output), detail::size_between(shape, 0, sweep.axis), shape[sweep.axis],
             detail::size_between(shape, sweep.axis + 1, x.rank())});
  return output;
}

}  // namespace tapegrad::kernel
