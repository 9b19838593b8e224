#pragma once

#include <mutex>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

/// Locks `mutex` for work that starts no thread, unless the process has only one.
inline std::unique_lock<std::mutex> brief_lock(std::mutex& mutex) {
  return has_one_thread() ? std::unique_lock<std::mutex>() : std::unique_lock(mutex);
}

}  // namespace tapegrad::detail
