#pragma once

#include "export/program.hpp"

namespace tapegrad::exporter::onnx {

/// It has a primitive only in the dtypes for which ONNX Runtime has a kernel. It lacks `sigmoid`, whose
/// kernel there rounds small results to 0.
extern const Format format;

/// The bytes of a file whose graph is called `name`.
std::string write(const Program& program, const Names& names, const std::string& name);

}  // namespace tapegrad::exporter::onnx
