// Ops that rearrange a tensor's axes. They share its memory instead of copying.
#pragma once

#include <vector>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// The same elements, in row-major order, in another shape. One length may be -1, and is then inferred. It copies only
/// if the elements' layout in memory cannot be given that shape.
TAPEGRAD_API Tensor reshape(const Tensor& x, const Shape& shape);

/// `x` with axis `order[i]` as its axis `i`. By default the axes are reversed.
TAPEGRAD_API Tensor transpose(const Tensor& x, const Axes& order = Axes::all());

/// `x` with its last two axes exchanged.
TAPEGRAD_API Tensor matrix_transpose(const Tensor& x);

/// `x` with two axes exchanged.
TAPEGRAD_API Tensor swapaxes(const Tensor& x, Axis first, Axis second);

/// `x` with each axis in `from` moved to its place in `to`. The other axes keep their order.
TAPEGRAD_API Tensor moveaxis(const Tensor& x, const Axes& from, const Axes& to);

/// `x` with new axes of length 1, which are `axes` of the result.
TAPEGRAD_API Tensor expand_dims(const Tensor& x, const Axes& axes = 0);

/// `x` without `axes`, which must have length 1. By default, every axis of that length goes.
TAPEGRAD_API Tensor squeeze(const Tensor& x, const Axes& axes = Axes::all());

/// `x` repeated along new leading axes and axes of length 1, up to `shape`.
TAPEGRAD_API Tensor broadcast_to(const Tensor& x, const Shape& shape);

/// Each of `arrays`, broadcast to the shape that they have together.
TAPEGRAD_API std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& arrays);

}  // namespace tapegrad
