#pragma once

#include <filesystem>

#include "import/graph/contents.hpp"

namespace tapegrad::importer::keras {

/// Reads the Keras model at `path`: an HDF5 file, a .keras archive, or the folder that such an archive unpacks to.
Contents read_keras(const std::filesystem::path& path, const LoadModelOptions& options);

}  // namespace tapegrad::importer::keras
