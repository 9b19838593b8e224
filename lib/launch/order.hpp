// Kernels that depend on the order of elements alone. They run on the host, for tensors of any dtype and device.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// The indices of the first `count` elements of each row, the last axis, in stable order with NaN last.
Tensor first_in_order(std::string_view op, const Tensor& x, std::int64_t count, bool descending);

/// For each of `values`, how many elements of its row of `sorted` are less, or with `right` not greater. The values
/// are shared out evenly among the rows.
Tensor insertion_points(std::string_view op, const Tensor& sorted, const Tensor& values, bool right);

/// Whether each element of `x` equals one of `candidates`.
Tensor membership(std::string_view op, const Tensor& x, const Tensor& candidates);

/// Groups equal elements, in rising order. Gives each group's first index, each element's group, and each group's size.
std::array<Tensor, 3> group_equals(std::string_view op, const Tensor& x);

}  // namespace tapegrad::kernel
