#pragma once

#include <span>

#include "autodiff/reverse/tape.hpp"

namespace tapegrad::detail {

/// Whether the ops on `tape` prove that each row of each target depends on the same row of the sources, and no other.
/// All have the same number of rows. The tape stays unspent.
bool proves_independent_rows(Tape& tape, std::span<const Tensor> targets, std::span<const Source> sources);

}  // namespace tapegrad::detail
