// Reductions over the slices of `x` that share an id. `ids` are integers in [0, count), in any order, with the shape of
// the leading axes of `x`. In the result, one axis of length `count` replaces those.
#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad {

/// The sum of each segment, or 0 for an empty one. Integers and booleans give int64.
TAPEGRAD_API Tensor segment_sum(const Tensor& x, const Tensor& ids, std::int64_t count);

/// The mean of each segment of a floating tensor, or 0 for an empty one.
TAPEGRAD_API Tensor segment_mean(const Tensor& x, const Tensor& ids, std::int64_t count);

/// The product of each segment, or 1 for an empty one. Integers and booleans give int64.
TAPEGRAD_API Tensor segment_prod(const Tensor& x, const Tensor& ids, std::int64_t count);

/// The greatest of each segment, or for an empty one the dtype's least value, such as minus infinity. Ties share the
/// derivative equally.
TAPEGRAD_API Tensor segment_max(const Tensor& x, const Tensor& ids, std::int64_t count);

/// The least of each segment, or for an empty one the dtype's greatest value. Ties share the derivative equally.
TAPEGRAD_API Tensor segment_min(const Tensor& x, const Tensor& ids, std::int64_t count);

}  // namespace tapegrad
