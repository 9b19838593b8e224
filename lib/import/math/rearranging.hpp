// Ways to move elements by their position that several formats have.
#pragma once

#include <cstdint>

#include <tapegrad/core/axes.hpp>
#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/padding.hpp>

namespace tapegrad::importer {

/// `reshape`, except that beside a length of 0, a -1 is inferred from the lengths that are not 0.
Tensor reshaped(Tensor x, Shape shape);

/// A vector as `axis` of a tensor with the rank of `x`.
Tensor along(const Tensor& vector, const Tensor& x, int axis);

/// What is left of an axis without `width`, which is not negative.
std::int64_t inner_length(std::int64_t length, PadWidth width);

/// `x` with the first `lengths[i]` steps of its sequence `i` in reverse order.
Tensor reversed_sequences(const Tensor& x, const Tensor& lengths, Axis batch_axis, Axis time_axis);

/// The number of blocks in `axis` of `x`, which must be whole.
std::int64_t blocks_in(const Tensor& x, int axis, std::int64_t block);

/// Moves each square of `x[batch, height, width, channels]` into the channels of one pixel, row by row, or back.
Tensor space_to_depth(const Tensor& x, std::int64_t block);
Tensor depth_to_space(const Tensor& x, std::int64_t block);

}  // namespace tapegrad::importer
