// The tangents of one op's outputs.
#pragma once

#include <span>

#include "autodiff/zeros.hpp"

namespace tapegrad::detail {

/// One for each output, from the `tangents` of the inputs, and with what is known of the zeros of both. Undefined
/// stands for zero, or in a result for an output that is not floating.
Derivatives push_forward(const OpCall& recorded, std::span<const Tensor> tangents, Reach zeros);

/// The same where no slope is infinite, so that zeros need not be told apart.
Derivatives push_forward(const OpCall& call, std::span<const Tensor> tangents);

}  // namespace tapegrad::detail
