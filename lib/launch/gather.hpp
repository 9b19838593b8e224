// Reading and writing the elements that a tensor of positions names.
#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/gather.hpp"

namespace tapegrad::kernel {

/// The values that `positions` name in `table`, which may have any layout, as a tensor of `shape`.
Tensor gather(std::string_view op, const Tensor& table, const Tensor& positions, const Picking& picking,
              const Shape& shape);

/// Combines `values` into `table`, in place. All three tensors are contiguous, and only a sum allocates on the host.
void scatter_into(const Tensor& table, const Tensor& positions, const Tensor& values, const Picking& picking,
                  Combine combine);

}  // namespace tapegrad::kernel
