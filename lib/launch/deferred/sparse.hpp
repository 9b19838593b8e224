// Tensors that are zero but for some regions or rows, as the gradients of slices and lookups are, or that are the
// product of two thin matrices, as the gradient of a weight is in one step of a recurrence.
//
// They are deferred: adding one to another tensor costs only its pieces, which keeps the gradient of a loop over
// slices linear, and an optimizer can update only the rows. Any other op sees the dense tensor.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"
#include "launch/deferred/pieces.hpp"

namespace tapegrad::kernel {

/// Zeros of `shape`, with `values` at `offset` and `strides` in their row-major layout.
Tensor sparse_region(const Tensor& values, const Shape& shape, const detail::Strides& strides, std::int64_t offset);

/// Zeros of `shape`, with `scattered` added.
Tensor sparse_scatter(const Scattered& scattered, const Shape& shape);

/// The product of two matrices that are not empty, which a sum takes in without writing it out.
Tensor sparse_product(const Tensor& a, const Tensor& b);

bool is_sparse(const Tensor& x);

/// Whether `x` is sparse, and `sparse_region` can move its pieces without writing it out.
bool has_few_pieces(const Tensor& x);

/// `x`, which has few pieces, with `values` in `runs`.
Tensor overwrite_sparse(const Tensor& x, const Runs& runs, const Tensor& values);

/// Whether `total` may be 0 where a piece of `terms`, which it sums, is not. It looks at the pieces of only the
/// shortest sparse term, and is true if that would cost as much as a look at the whole.
bool may_have_cancelled(const Tensor& total, std::span<const Tensor> terms);

/// The rows of `x`, with the bits that the dense tensor has, if `x` is sparse and holds only rows. On the CPU each is
/// named once. A GPU writes `x` out and may name a row again, with the same values, since counting them would mean
/// waiting.
std::optional<Scattered> held_rows(const Tensor& x);

}  // namespace tapegrad::kernel
