#pragma once

#include <tapegrad/core/device.hpp>

#include "cpu/backend.hpp"
#include "device/gpu.hpp"

namespace tapegrad::kernel {

/// The CUDA library's table, with `device` selected.
const Gpu& gpu_of(Device device);

inline const Backend& backend_of(Device device) { return device.is_cpu() ? cpu::backend : gpu_of(device).kernels; }

}  // namespace tapegrad::kernel
