#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "device/tasks.hpp"

namespace tapegrad::kernel {

/// Fills the contiguous `result`, which is not empty, from the Philox blocks of `key` that start at `counter`.
void fill_random(const Tensor& result, RandomTask task, std::uint64_t key, std::uint64_t counter);

}  // namespace tapegrad::kernel
