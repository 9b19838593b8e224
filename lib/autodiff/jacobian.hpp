// Jacobians, put together from one pass for each row or column.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "autodiff/tape.hpp"

namespace tapegrad::detail {

/// The Jacobian of `target` by each source, by reverse mode. If `batched`, the first axis of both is a batch whose
/// members must not mix, and appears once in the result.
std::vector<Tensor> tape_jacobian(std::string_view op, Tape& tape, const Tensor& target,
                                  std::span<const Source> sources, Unconnected unconnected, bool batched = false);

/// The shape of `target` followed by that of `source`, less its first `skipped` axes.
Shape jacobian_shape(std::string_view op, const Tensor& target, const Tensor& source, int skipped = 0);

/// Zeros of `shape`, in the dtype of `like` and on its device, with a one at the row-major place `index`.
Tensor unit_vector(const Shape& shape, std::int64_t index, const Tensor& like);

}  // namespace tapegrad::detail
