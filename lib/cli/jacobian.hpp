#pragma once

#include <tapegrad/autodiff/gradient_tape.hpp>

#include "cli/console.hpp"

namespace tapegrad::cli {

/// The derivative of each row of `y` by the same row of `x`, as `[batch, y..., x...]`, whether or not the rows depend
/// on one another. The tape is persistent.
Tensor jacobian_by_rows(GradientTape& tape, const Tensor& y, const Tensor& x, Console& console);

}  // namespace tapegrad::cli
