#pragma once

#include <span>
#include <string_view>

#include "autodiff/tape.hpp"

namespace tapegrad::detail {

/// Fails in the name of `op` unless each row of `target` depends on no row of a source but its own. The tape stays
/// unspent.
void check_independent_rows(std::string_view op, Tape& tape, const Tensor& target, std::span<const Source> sources);

}  // namespace tapegrad::detail
