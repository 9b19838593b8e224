// Saying what a file or a folder is that cannot be run, and how to get a model from it that can.
#pragma once

#include <filesystem>
#include <string_view>

#include "import/files/format.hpp"

namespace tapegrad::importer {

[[noreturn]] void refuse_file(const std::filesystem::path& path, Format format);

/// For a folder with no saved_model.pb.
[[noreturn]] void refuse_folder(const std::filesystem::path& folder);

/// Sentences on how to convert a model that has the unsupported `op`, or none.
std::string_view way_around(std::string_view op);

}  // namespace tapegrad::importer
