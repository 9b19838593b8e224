#pragma once

#include <filesystem>

#include "import/graph/contents.hpp"

namespace tapegrad::importer::onnx {

/// Reads the ONNX model at `path`, which may be a link, and the external data in its folder.
Contents read_onnx(const std::filesystem::path& path, const LoadModelOptions& options);

}  // namespace tapegrad::importer::onnx
