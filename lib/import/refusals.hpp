// Saying what a file or a folder is that no reader takes, and how to get a model from it that one does.
#pragma once

#include <filesystem>

#include "import/files/format.hpp"

namespace tapegrad::importer {

[[noreturn]] void refuse_file(const std::filesystem::path& path, Format format);

/// For a folder with no saved_model.pb.
[[noreturn]] void refuse_folder(const std::filesystem::path& folder);

}  // namespace tapegrad::importer
