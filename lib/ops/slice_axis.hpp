#pragma once

#include <tapegrad/ops/slice.hpp>

namespace tapegrad::detail {

/// `slice` with `index` for one axis, counted from 0, and the others whole.
Tensor slice_axis(const Tensor& x, int axis, const SliceIndex& index);

/// The transpose of `slice`: zeros of `shape`, with `values` where `indices` point. It costs only the size of `values`
/// until an op other than `add` uses it.
Tensor unslice(const Tensor& values, const Shape& shape, std::span<const SliceIndex> indices);
Tensor unslice_axis(const Tensor& values, const Shape& shape, int axis, const SliceIndex& index);

/// For each element of `slice(x, indices)`, its place in the row-major order of `x`.
Tensor slice_positions(const Tensor& x, std::span<const SliceIndex> indices);

}  // namespace tapegrad::detail
