#include "kernel/backend.hpp"

#include <dlfcn.h>

#include <atomic>
#include <limits>

#include <tapegrad/core/runtime.hpp>

#include "core/fail.hpp"

namespace tapegrad {
namespace {

using detail::fail;

constexpr const char* cuda_library = "libtapegrad-cuda.so";

// The CUDA library's one export. It throws a DeviceError if there is no such GPU.
using CudaEntry = const kernel::Backend* (*)(int index);

std::atomic<const kernel::Backend*> opened_cuda = nullptr;

CudaEntry find_cuda_entry() {
  void* library = dlopen(cuda_library, RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "tapegrad_cuda_backend") : nullptr;
  if (!entry) {
    fail<DeviceError>("Device::cuda", "the CUDA back end is not available (", dlerror(), "). Use Device::cpu().");
  }
  return reinterpret_cast<CudaEntry>(entry);
}

}  // namespace

Device Device::cuda(int index) {
  if (index < 0 || index > std::numeric_limits<std::int8_t>::max()) {
    fail<DeviceError>("Device::cuda", "there is no GPU numbered ", index, ".");
  }
  static const CudaEntry entry = find_cuda_entry();
  opened_cuda = entry(index);
  return Device(static_cast<std::int8_t>(index));
}

// Only Device::cuda makes a device that leads here.
const kernel::Backend& kernel::cuda_backend() { return *opened_cuda; }

void synchronize() {
  kernel::cpu_backend.synchronize();
  if (const kernel::Backend* cuda = opened_cuda) cuda->synchronize();
}

}  // namespace tapegrad
