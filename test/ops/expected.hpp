#pragma once

#include <string>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::testing {

/// How `actual` differs from what store_expected.py stored under `key`, or nothing if it agrees to `tolerance` times
/// the largest magnitude. A floating dtype is expected to be `precision`, unless it is stored as float32.
std::string difference_from_stored(const std::string& family, const std::string& key, const Tensor& actual,
                                   DType precision, double tolerance);

/// How two tensors differ, or nothing if they agree to `tolerance` times the larger of 1 and the largest magnitude.
std::string difference(const Tensor& actual, const Tensor& expected, double tolerance);

}  // namespace tapegrad::testing
