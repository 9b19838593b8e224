// What makes a safetensors file a checkpoint: a version and checksums. docs/checkpoints.md states the format.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::detail {

struct FileContents {
  std::map<std::string, Tensor> tensors;
  std::map<std::string, std::string> metadata;
  /// A sentence for each tensor that was read and does not match its checksum.
  std::vector<std::string> damage;
};

/// Says which tensors to keep. The others are checked, and then listed as undefined.
using Wanted = std::function<bool(const std::string& name)>;

void write_checkpoint_file(std::string_view op, const std::filesystem::path& path, const FileContents& contents);

/// These give tensors on the host, and each refuses the other's kind of file.
FileContents read_checkpoint_file(std::string_view op, const std::filesystem::path& path, const Wanted& wanted);
FileContents read_weights_file(std::string_view op, const std::filesystem::path& path, const Wanted& wanted);

}  // namespace tapegrad::detail
