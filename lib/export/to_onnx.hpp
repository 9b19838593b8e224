#pragma once

#include "export/subject.hpp"

namespace tapegrad::exporter {

/// The bytes of the file. Derivatives are further outputs, and a batch stays free if it can.
std::string to_onnx(const Subject& subject, const std::string& stem);

}  // namespace tapegrad::exporter
