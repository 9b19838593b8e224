// The Jacobian of a batch of results by weights that the examples share, in time that is linear in the batch.
//
// A pass for one example has zeros for all the others. So as long as ops keep the examples apart, the passes of all of
// them fit in one ordinary cotangent. They part only where an op meets a shared value, as `matmul(x, w)` meets `w`.
// There the op's rule runs under vmap, on one example's part of each value, and from there on the pass is batched.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "autodiff/reverse/tape.hpp"
#include "autodiff/rules.hpp"

namespace tapegrad::detail {

/// For each source, the Jacobian of `target` as [1, elements of the target, elements of the source]. It then spends a
/// tape that is not persistent. The list is empty, and nothing is changed, unless the ops prove that the first axis of
/// the target holds such examples, and this would be much quicker than `other_passes` ordinary passes.
Derivatives example_jacobians(Tape& tape, std::string_view op, const Tensor& target, std::span<const Source> sources,
                              std::int64_t other_passes);

}  // namespace tapegrad::detail
