#pragma once

#include <vector>

#include "autodiff/transforms/jacobian_sweep.hpp"

namespace tapegrad::detail {

/// The whole Jacobian of the request's one target by each source. It has the target's axes and then the source's, and
/// the source's dtype and device.
std::vector<Tensor> whole_jacobians(Tape& tape, const JacobianRequest& request);

}  // namespace tapegrad::detail
