// Each file of ops lists its primitives.
#pragma once

#include "dispatch/registry.hpp"

namespace tapegrad::detail {

OpList activation_ops();
OpList arithmetic_ops();
OpList comparison_ops();
OpList conversion_ops();
OpList joining_ops();
OpList math_ops();
OpList matmul_ops();
OpList reduction_ops();
OpList slice_ops();
OpList softmax_ops();
OpList view_ops();

}  // namespace tapegrad::detail
