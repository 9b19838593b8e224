// The argument checks that losses share.
#pragma once

#include <cmath>
#include <string_view>

#include "core/checks.hpp"

namespace tapegrad::detail {

/// Both must be floating, and agree in shape, dtype and device.
inline void check_target(std::string_view op, const Tensor& prediction, const Tensor& target,
                         std::string_view advice = "A loss never broadcasts: reshape one of them.") {
  check_floating(op, prediction);
  check_defined(op, target);
  if (prediction.shape() != target.shape()) {
    fail<ShapeError>(op, "the prediction and the target must have one shape, not ", prediction, " and ", target, ". ",
                     advice);
  }
  check_same_dtype(op, prediction, target);
  check_same_device(op, prediction, target);
}

inline void check_share(std::string_view op, std::string_view option, double value) {
  if (!(value >= 0 && value <= 1)) fail<ValueError>(op, option, " must be from 0 to 1, not ", value, ".");
}

inline void check_weight(std::string_view op, std::string_view option, double value) {
  if (!(value >= 0 && std::isfinite(value))) {
    fail<ValueError>(op, option, " must be finite and at least 0, not ", value, ".");
  }
}

}  // namespace tapegrad::detail
