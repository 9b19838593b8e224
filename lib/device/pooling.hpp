#pragma once

#include <cstdint>

#include <tapegrad/core/dtype.hpp>

#include "device/tasks.hpp"
#include "device/windows.hpp"

namespace tapegrad::kernel {

/// Whether it goes from a value for each window back to the pixels under the windows.
constexpr bool is_transpose(Pooling kind) {
  return kind == Pooling::max_backward || kind == Pooling::average_transpose || kind == Pooling::pick_transpose;
}

/// Pools contiguous floating tensors. Every window has a tap that is not padding.
struct PoolingTask {
  Pooling kind;
  DType dtype;
  Windows windows;
  std::int64_t channels;
  const void* source;
  void* result;
  std::int32_t* choices = nullptr;  // one for each window and channel, which `choose` writes and picks read
  const void* pooled = nullptr;     // what `max_backward` finds the maxima of
};

}  // namespace tapegrad::kernel
