#pragma once

#include <cstddef>
#include <deque>
#include <mutex>

#include <cuda_runtime_api.h>

namespace tapegrad::cuda {

/// Copies to one GPU without waiting for it. CUDA may wait in a copy from pageable memory, so the bytes travel as a
/// kernel's argument if they are few, and otherwise through a ring of pinned buffers. It lasts as long as the process.
class Uploader {
 public:
  /// Its GPU must be selected. It waits only if the ring has reached its largest size and every buffer is still in use.
  void upload(void* to, const void* from_host, std::size_t bytes);

 private:
  struct Buffer {
    std::byte* data;
    cudaEvent_t emptied;  // follows the last copy from it
  };

  void take_next_buffer();

  std::mutex mutex_;
  std::deque<Buffer> ring_;  // the oldest comes first, and the last is being filled
  std::size_t room_ = 0;     // the free bytes at the end of the last buffer
};

}  // namespace tapegrad::cuda
