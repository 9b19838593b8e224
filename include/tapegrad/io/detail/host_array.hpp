// The part of <tapegrad/xtensor.hpp> that lives in the library, which knows nothing of xtensor. Errors name `op`.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// The distance between neighbours along each axis, in elements.
using HostStrides = std::array<std::int64_t, max_rank>;

/// Elements in host memory, and the tensor that keeps them alive.
struct HostArray {
  Tensor owner;
  void* first;
  HostStrides strides;
  bool row_major;
};

TAPEGRAD_API void check_host_rank(std::string_view op, std::size_t rank);

/// Uninitialized row-major elements, for the caller to fill.
TAPEGRAD_API HostArray allocate_host_array(std::string_view op, const Shape& shape, DType dtype);

/// A tensor that takes over the memory of `owner`, in which the elements lie without gaps, from `first` on.
TAPEGRAD_API Tensor adopt_host_array(void* first, const Shape& shape, const HostStrides& strides, DType dtype,
                                     std::shared_ptr<void> owner);

/// `x` itself if it is on the default device, or else a copy that is.
TAPEGRAD_API Tensor on_default_device(std::string_view op, Tensor x);

/// The elements of `x`, which must have `dtype`, for reading only. They are copied only from another device.
TAPEGRAD_API HostArray view_on_host(std::string_view op, const Tensor& x, DType dtype);

}  // namespace tapegrad::detail
