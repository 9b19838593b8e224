#pragma once

#include "ops/value_checks.hpp"

namespace tapegrad::importer::keras {

/// To TensorFlow a negative index is a mistake, and does not count from the end.
inline void check_not_negative(std::string_view op, const Tensor& indices) {
  if (detail::is_violated(cast(indices, int64) < 0))
    detail::fail<IndexError>(op, "the indices ", indices, " include a negative one.");
}

}  // namespace tapegrad::importer::keras
