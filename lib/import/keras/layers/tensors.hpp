// What several families of layers do to their arguments.
#pragma once

#include <vector>

#include "import/keras/call.hpp"

namespace tapegrad::importer::keras {

/// The only input in the layer's floating dtype, even if it holds integers.
Tensor floating_input(const Call& call);

/// `x`, which must have `rank` axes.
const Tensor& with_rank(const Tensor& x, int rank);

/// `x` with `lengths` after its first axis. One of them may be -1. The number of rows is left for `reshape` to infer,
/// so that an export leaves it free.
Tensor reshape_rows(const Tensor& x, Integers lengths);

/// `x` with new last axes, up to `rank`.
Tensor with_trailing_axes(Tensor x, int rank);

/// Python's `start:stop` along `axis`.
Tensor slice_along(const Tensor& x, Axis axis, std::int64_t start, std::int64_t stop);

/// Casts `operands` to the one dtype in which Keras 3 combines them.
void promote(std::vector<Tensor>& operands);

/// `x / max(norm(x), floor)`, with the Euclidean norm over `axes`.
Tensor unit_vectors(const Tensor& x, const Axes& axes, double floor);

}  // namespace tapegrad::importer::keras
