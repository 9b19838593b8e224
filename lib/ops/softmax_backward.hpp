#pragma once

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// `incoming` times the Jacobian of a softmax along `axis` that gave `y`. That is symmetric, so it serves both modes.
/// A probability of 0 has underflowed, unless it `discards`, as that of a key which attention hides does.
Tensor softmax_backward(const Tensor& incoming, const Tensor& y, int axis, bool discards);

/// A gradient by logits, which sums to 0 along `axis`. At a class of a high probability its formula cancels, so there
/// it is made minus the sum of the others.
Tensor balanced(const Tensor& gradient, const Tensor& probabilities, int axis);

}  // namespace tapegrad::detail
