#pragma once

#include <filesystem>

#include "import/files/folder.hpp"
#include "import/files/format.hpp"
#include "import/graph/contents.hpp"

namespace tapegrad::importer::keras {

/// Reads a Keras model from an HDF5 file or a .keras archive, as `format` says. Messages call it `path`.
Contents read_keras(const std::filesystem::path& path, const File& file, Format format,
                    const LoadModelOptions& options);

/// Whether `folder` is what a .keras archive unpacks to.
bool is_unpacked_archive(const std::filesystem::path& folder);

Contents read_unpacked_archive(const std::filesystem::path& folder, const LoadModelOptions& options);

}  // namespace tapegrad::importer::keras
