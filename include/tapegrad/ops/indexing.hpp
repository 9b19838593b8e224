// Ops that read and write the elements that a tensor of indices names. Indices have any integer dtype, a negative one
// counts from the end, and one out of range is an error. Writing gives a new tensor, and `updates` broadcast to the
// shape that reading would give. Where an index is repeated, updates are added in order, or the last one stays.
#pragma once

#include <vector>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>
#include <tapegrad/dispatch/operand.hpp>

namespace tapegrad {

/// The slices of `x` at `indices` along `axis`, which the axes of `indices` replace. Along axis 0, its gradient holds
/// only the rows that were taken.
TAPEGRAD_API Tensor take(const Tensor& x, const Tensor& indices, Axis axis);

/// `x` with `updates` in place of what `take` would read.
TAPEGRAD_API Tensor put(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis);

/// `x` with `updates` added to what `take` would read.
TAPEGRAD_API Tensor index_add(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis);

/// One element of `x` for each of `indices`, which gives its place along `axis`. The two have one rank, and broadcast
/// along the other axes.
TAPEGRAD_API Tensor take_along_axis(const Tensor& x, const Tensor& indices, Axis axis = -1);

/// `x` with `updates` in place of what `take_along_axis` would read. `x` itself is not broadcast.
TAPEGRAD_API Tensor put_along_axis(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis = -1);

/// `x` with `updates` added to what `take_along_axis` would read. `x` itself is not broadcast.
TAPEGRAD_API Tensor scatter_add(const Tensor& x, const Tensor& indices, const Operand& updates, Axis axis = -1);

/// For each vector along the last axis of `indices`, the slice of `x` that it names along the leading axes.
TAPEGRAD_API Tensor gather_nd(const Tensor& x, const Tensor& indices);

/// `x` with `updates` in place of what `gather_nd` would read.
TAPEGRAD_API Tensor scatter_nd_update(const Tensor& x, const Tensor& indices, const Operand& updates);

/// `x` with `updates` added to what `gather_nd` would read.
TAPEGRAD_API Tensor scatter_nd_add(const Tensor& x, const Tensor& indices, const Operand& updates);

/// `scatter_nd_add` to zeros of `shape`.
TAPEGRAD_API Tensor scatter_nd(const Tensor& indices, const Tensor& updates, const Shape& shape);

/// The slices of `x` where the boolean `mask` holds. It has the shape of the axes from `axis` on that it covers, and
/// one axis replaces them.
TAPEGRAD_API Tensor boolean_mask(const Tensor& x, const Tensor& mask, Axis axis = 0);

/// For each axis of `x`, the int64 indices of the elements that are not zero, in row-major order.
TAPEGRAD_API std::vector<Tensor> nonzero(const Tensor& x);

}  // namespace tapegrad
