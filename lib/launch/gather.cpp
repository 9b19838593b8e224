#include "launch/gather.hpp"

#include "core/block.hpp"
#include "launch/allocate.hpp"
#include "launch/backend.hpp"
#include "launch/copy.hpp"

namespace tapegrad::kernel {

using detail::data_of;

Tensor gather(std::string_view op, const Tensor& table, const Tensor& positions, const Picking& picking,
              const Shape& shape) {
  Tensor values = allocate(op, shape, table);
  if (values.size() == 0) return values;
  const Tensor source = contiguous(op, table);
  backend_of(table.device())
      .gather({table.dtype(), picking, data_of<std::int64_t>(positions), data_of(source), data_of(values)});
  return values;
}

void scatter_into(const Tensor& table, const Tensor& positions, const Tensor& values, const Picking& picking,
                  Combine combine) {
  if (values.size() == 0) return;
  backend_of(table.device())
      .scatter({combine, table.dtype(), picking, data_of<std::int64_t>(positions), data_of(values), data_of(table)});
}

}  // namespace tapegrad::kernel
