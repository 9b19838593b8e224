// Ops that rearrange a tensor's axes. They share its memory instead of copying.
#pragma once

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

/// `x` repeated along new leading axes and axes of length 1, up to `shape`.
TAPEGRAD_API Tensor broadcast_to(const Tensor& x, const Shape& shape);

}  // namespace tapegrad
