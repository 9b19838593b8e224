#pragma once

#include <functional>

#include "export/program.hpp"

namespace tapegrad::exporter {

using Function = std::function<Tensors(const Tensors&)>;

/// Calls `function` once, and gives what it did as primitives that `format` has. The program is pruned, and its shapes
/// are those of this call.
Program trace(const Function& function, const Tensors& inputs, const Format& format);

}  // namespace tapegrad::exporter
