// What the launchers use of the CPU's back end.
#pragma once

#include "device/backend.hpp"
#include "device/flat.hpp"

namespace tapegrad::cpu {

extern const kernel::Backend backend;

/// The table for this processor.
const kernel::FlatKernels& flat_kernels();

}  // namespace tapegrad::cpu
