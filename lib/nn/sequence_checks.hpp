// The argument checks that the recurrent layers share with attention.
#pragma once

#include <string_view>

#include "core/checks.hpp"

namespace tapegrad::detail {

inline void check_rate(std::string_view layer, std::string_view option, double rate) {
  if (!(rate >= 0 && rate <= 1)) fail<ValueError>(layer, option, " is a probability, from 0 to 1, not ", rate, ".");
}

/// Checks that `mask` has a boolean for each step of `x[batch, length, features]`.
inline void check_padding_mask(std::string_view layer, std::string_view option, const Tensor& mask, const Tensor& x) {
  check_same_device(layer, x, mask);
  if (mask.dtype() != boolean) {
    fail<DTypeError>(layer, "the ", option, " must be boolean, not ", mask, ". Make it by comparing, as in ids != 0.");
  }
  const Shape steps = without_axis(x.shape(), 2);
  if (mask.shape() != steps) {
    fail<ShapeError>(layer, "the ", option, " must be [batch, length], which is ", steps, ", not ", mask, ".");
  }
}

}  // namespace tapegrad::detail
