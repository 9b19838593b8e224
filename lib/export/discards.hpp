// Which zeros of an exported derivative may cancel an infinite slope.
//
// A pass tells a discarded zero from a vanished one only once it has seen such a slope (autodiff/zeros.hpp), and an
// export cannot wait for that. So it follows the zeros that masks, slices and constants make through the ops that keep
// them, in a "reach" that is 0 there. Every other zero counts as vanished, which at worst gives NaN.
#pragma once

#include "export/call.hpp"

namespace tapegrad::exporter {

/// The reach of the output of a primitive, or undefined if it is nowhere 0.
Tensor reach_of_output(const Call& call);

}  // namespace tapegrad::exporter
