#pragma once

#include <filesystem>

#include "import/graph/contents.hpp"

namespace tapegrad::importer::tensorflow {

/// Reads the graph that `options` choose, and its variables. It runs none of the graph's ops.
Contents read_saved_model(const std::filesystem::path& folder, const LoadModelOptions& options);

}  // namespace tapegrad::importer::tensorflow
