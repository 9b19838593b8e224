#pragma once

#include "import/passes/program.hpp"

namespace tapegrad::importer {

/// For a program that runs on `gpu`: lets its steps compute shapes, counters and conditions on the host. Their results
/// are still on the GPU, but as constants, which a reshape or a loop reads without waiting.
void keep_shapes_on_host(Program& program, Device gpu);

/// Makes the small constants of such a program known to the host.
void mirror_constants(Program& program);

}  // namespace tapegrad::importer
