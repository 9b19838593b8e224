#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ops/contraction.hpp"

namespace tapegrad::detail {

struct LabelledOperands {
  std::vector<Term> terms;
  Labels output;
};

/// Labels the axes of `operands` as an equation of `einsum` says, or fails with the place in it that does not fit them.
LabelledOperands read_equation(std::string_view equation, std::span<const Tensor> operands);

}  // namespace tapegrad::detail
