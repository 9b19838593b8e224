#pragma once

#include <filesystem>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::io {

/// Reads an IDX file, the format of MNIST, whether gzipped or not. Signed bytes and 16-bit integers become int32.
TAPEGRAD_API Tensor read_idx(const std::filesystem::path& path);

}  // namespace tapegrad::io
