// Reductions over some axes, or over all by default. An empty list reduces nothing.
#pragma once

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// The sum. That of integers or booleans is int64.
TAPEGRAD_API Tensor sum(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor sum(const Tensor& x, KeepDims keep) { return sum(x, Axes::all(), keep); }

/// The mean of a floating tensor. That of no elements is NaN.
TAPEGRAD_API Tensor mean(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor mean(const Tensor& x, KeepDims keep) { return mean(x, Axes::all(), keep); }

/// The product. That of integers or booleans is int64, and that of no elements is 1.
TAPEGRAD_API Tensor prod(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor prod(const Tensor& x, KeepDims keep) { return prod(x, Axes::all(), keep); }

/// Whether no element is zero or false. It holds of no elements.
TAPEGRAD_API Tensor all(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor all(const Tensor& x, KeepDims keep) { return all(x, Axes::all(), keep); }

/// Whether some element is neither zero nor false.
TAPEGRAD_API Tensor any(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor any(const Tensor& x, KeepDims keep) { return any(x, Axes::all(), keep); }

/// How many elements are neither zero nor false, as int64.
TAPEGRAD_API Tensor count_nonzero(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor count_nonzero(const Tensor& x, KeepDims keep) { return count_nonzero(x, Axes::all(), keep); }

/// The largest element, or NaN if there is one. Ties share the gradient equally. An empty axis is an error.
TAPEGRAD_API Tensor max(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor max(const Tensor& x, KeepDims keep) { return max(x, Axes::all(), keep); }

/// The smallest element, or NaN if there is one. Ties share the gradient equally. An empty axis is an error.
TAPEGRAD_API Tensor min(const Tensor& x, const Axes& axes = Axes::all(), KeepDims keep = KeepDims(false));
inline Tensor min(const Tensor& x, KeepDims keep) { return min(x, Axes::all(), keep); }

/// The int64 index of the first largest element, or first NaN, along `axis` or in the flattened tensor.
TAPEGRAD_API Tensor argmax(const Tensor& x, Axis axis, KeepDims keep = KeepDims(false));
TAPEGRAD_API Tensor argmax(const Tensor& x, KeepDims keep = KeepDims(false));

/// The int64 index of the first smallest element, or first NaN, along `axis` or in the flattened tensor.
TAPEGRAD_API Tensor argmin(const Tensor& x, Axis axis, KeepDims keep = KeepDims(false));
TAPEGRAD_API Tensor argmin(const Tensor& x, KeepDims keep = KeepDims(false));

}  // namespace tapegrad
