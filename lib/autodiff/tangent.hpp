// The tangents of one op's outputs.
#pragma once

#include <span>

#include "dispatch/recorder.hpp"

namespace tapegrad::detail {

/// Fills `results` from the `tangents` of the inputs, which it may consume. Undefined stands for zero in both.
void push_forward(const Application& application, std::span<Tensor> tangents, std::span<Tensor> results);

/// The forward rule that any reverse rule implies. That rule is linear in its cotangents, so its own derivative by
/// them is its transpose.
void transpose_backward(const OpCall& call, std::span<Tensor> tangents, std::span<Tensor> results);

Tensor zeros_for(const Trace& trace);

}  // namespace tapegrad::detail
