// Moving elements between layouts, dtypes and devices.
#pragma once

#include <string_view>

#include <tapegrad/core/scalar.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// Writes `input`, broadcast and converted, to `output`, which may be strided.
void copy_into(const Tensor& output, const Tensor& input);

/// A contiguous copy of `x` in `dtype`.
Tensor copy(std::string_view op, const Tensor& x, DType dtype);

/// `x` itself if it is contiguous and has `dtype`, or else a copy that is.
Tensor contiguous(std::string_view op, const Tensor& x, DType dtype);
inline Tensor contiguous(std::string_view op, const Tensor& x) { return contiguous(op, x, x.dtype()); }

/// `contiguous`, and a copy too if the memory is borrowed from someone who could change it.
Tensor owned(std::string_view op, const Tensor& x);

/// A contiguous tensor with the elements of `x` on `device`: `x` itself if it is one.
Tensor on_device(std::string_view op, const Tensor& x, Device device);

/// A contiguous tensor with `value` everywhere.
Tensor filled(std::string_view op, const Shape& shape, const Scalar& value, DType dtype, Device device);

/// A tensor with `value` everywhere, in the memory of one element.
Tensor repeated(std::string_view op, const Shape& shape, const Scalar& value, DType dtype, Device device);

}  // namespace tapegrad::kernel
