// Ops that reorder and repeat elements, or pick them by their place in a matrix.
#pragma once

#include <cstdint>
#include <vector>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// A view of `x` in reverse order along `axes`.
TAPEGRAD_API Tensor flip(const Tensor& x, const Axes& axes = Axes::all());

/// `x` moved `shift` places up each of `axes`, with what leaves one end coming in at the other. Without axes, the
/// elements move in row-major order.
TAPEGRAD_API Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes);
TAPEGRAD_API Tensor roll(const Tensor& x, std::int64_t shift);

/// `roll` with a shift for each of `axes`.
TAPEGRAD_API Tensor roll(const Tensor& x, const std::vector<std::int64_t>& shifts, const Axes& axes);

/// Copies of the whole of `x`, `counts[i]` of them along axis `i`. The shorter of `counts` and the shape of `x` gains
/// leading ones.
TAPEGRAD_API Tensor tile(const Tensor& x, const Shape& counts);

/// Each slice along `axis`, `count` times in a row. Without an axis, `x` is flattened first.
TAPEGRAD_API Tensor repeat(const Tensor& x, std::int64_t count, Axis axis);
TAPEGRAD_API Tensor repeat(const Tensor& x, std::int64_t count);

/// `repeat` with an integer vector of `counts`: one for each slice, or one for all.
TAPEGRAD_API Tensor repeat(const Tensor& x, const Tensor& counts, Axis axis);
TAPEGRAD_API Tensor repeat(const Tensor& x, const Tensor& counts);

/// The matrices in the last two axes of `x`, with zeros above, or below, a diagonal. A positive `offset` names a
/// diagonal above the main one.
TAPEGRAD_API Tensor tril(const Tensor& x, std::int64_t offset = 0);
TAPEGRAD_API Tensor triu(const Tensor& x, std::int64_t offset = 0);

/// A diagonal of each matrix in the last two axes of `x`, along one last axis.
TAPEGRAD_API Tensor diagonal(const Tensor& x, std::int64_t offset = 0);

/// For each vector in the last axis of `x`, the square matrix with it as a diagonal and zeros elsewhere.
TAPEGRAD_API Tensor diag_embed(const Tensor& x, std::int64_t offset = 0);

/// Which axis of a grid each vector runs along.
enum class GridIndexing : std::uint8_t {
  xy,  ///< the first vector runs along axis 1 and the second along axis 0, as on a plot
  ij,  ///< vector `i` runs along axis `i`
};

struct MeshgridOptions {
  /// Whether the first two axes are exchanged.
  GridIndexing indexing = GridIndexing::xy;
};

/// Each of `vectors`, broadcast over the grid that they span.
TAPEGRAD_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, const MeshgridOptions& options = {});

}  // namespace tapegrad
