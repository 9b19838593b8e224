// Hugging Face's format for named tensors.
#pragma once

#include <filesystem>
#include <map>
#include <string>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::io {

/// Every tensor in the file, by name. float16 and bfloat16 become float32, and an integer type that is not a dtype
/// becomes int32 or int64.
TAPEGRAD_API std::map<std::string, Tensor> read_safetensors(const std::filesystem::path& path);

/// The text that the file holds beside its tensors, which are not read.
TAPEGRAD_API std::map<std::string, std::string> read_safetensors_metadata(const std::filesystem::path& path);

struct WriteSafetensorsOptions {
  /// Text to store beside the tensors.
  std::map<std::string, std::string> metadata = {};
};

/// Writes `tensors` for Python's `safetensors`. Names and metadata are UTF-8. The file is replaced whole or not at all.
TAPEGRAD_API void write_safetensors(const std::filesystem::path& path, const std::map<std::string, Tensor>& tensors,
                                    const WriteSafetensorsOptions& options = {});

}  // namespace tapegrad::io
