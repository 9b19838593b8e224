#pragma once

#include <filesystem>
#include <string_view>

#include "import/graph/contents.hpp"

namespace tapegrad::importer::tensorflow {

inline constexpr std::string_view saved_model_file = "saved_model.pb";

/// Reads the graph that `options` choose in the file at `path`, and the variables beside it. It runs none of the
/// graph's ops.
Contents read_saved_model(const std::filesystem::path& path, const LoadModelOptions& options);

}  // namespace tapegrad::importer::tensorflow
