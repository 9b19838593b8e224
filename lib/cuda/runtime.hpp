// What every family of kernels needs of the GPU that the calling thread has selected.
#pragma once

#include <cstddef>
#include <string_view>

#include <cuda_runtime_api.h>

namespace tapegrad::cuda {

/// Throws a `DeviceError` that names `what`, or a `MemoryError`, unless `status` is success.
void check(cudaError_t status, std::string_view what);

int selected_gpu();
/// The GPU's one stream, which all threads share. Memory can therefore be reused as soon as its last use is queued.
cudaStream_t stream();
bool allows_tf32();

/// Queues a copy without waiting for the GPU. `from_host` may be reused at once.
void upload(void* to, const void* from_host, std::size_t bytes);

/// Gives back what every GPU's allocator holds for reuse. It waits.
void release_cached_memory();

/// A flag in GPU memory that is set from when an index is found out of range until the error is reported. Optimizer
/// updates are skipped while it is set.
const int* fault_flag();

/// Uninitialized GPU memory for the kernels that are queued while it lives. Throws a `MemoryError`.
class Scratch {
 public:
  explicit Scratch(std::size_t bytes);
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  template <class T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  std::size_t bytes_;
  int gpu_;
  void* data_;
};

}  // namespace tapegrad::cuda
