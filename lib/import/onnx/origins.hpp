// Which initializers of a PyTorch export were the module's parameters.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "import/onnx/protos.hpp"

namespace tapegrad::importer::onnx {

enum class Origin : std::uint8_t {
  unknown,
  parameter,  // or computed from one by the exporter
  fixed,      // a buffer, a literal, or computed from those alone
};

/// By name, for the outermost graph. One that is left out is `unknown`, as are all those of other producers.
std::unordered_map<std::string_view, Origin> origins_of(const ModelProto& model);

}  // namespace tapegrad::importer::onnx
