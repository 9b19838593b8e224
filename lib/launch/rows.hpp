// Row kernels on tensors. Of a task, the caller gives the function and its constants.
#pragma once

#include <array>
#include <initializer_list>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/tasks.hpp"

namespace tapegrad::kernel {

/// What a `RowFunction` takes, in any layout. Rows lie along the last axis of the first.
using RowInputs = std::initializer_list<const Tensor*>;

/// A row for each row.
Tensor map_rows(std::string_view op, const RowsTask& task, RowInputs inputs);

/// An element for each row, which is 0 if that is empty.
Tensor reduce_rows(std::string_view op, RowFunction function, RowInputs inputs);

/// An element for each element, which is a row of its own.
Tensor map_unit_rows(std::string_view op, RowFunction function, RowInputs inputs);

/// `map_rows` along `axis` of one tensor, or of two of one shape.
Tensor map_along(std::string_view op, RowFunction function, int axis, const Tensor& first, const Tensor& second = {});

/// A norm's gradients by its input and, if asked for, by its scale and its offset.
std::array<Tensor, 3> norm_gradients(std::string_view op, RowsTask task, RowInputs inputs, bool by_scale,
                                     bool by_offset);

}  // namespace tapegrad::kernel
