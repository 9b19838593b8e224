#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace tapegrad::testing {

/// A file with the given contents, in the temporary folder while this lives.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents, std::string_view suffix = "") {
    static int count = 0;
    const std::string name = "tapegrad-test-" + std::to_string(getpid()) + "-" + std::to_string(++count);
    path_ = std::filesystem::temp_directory_path() / (name + std::string(suffix));
    std::ofstream stream(path_, std::ios::binary);
    stream.exceptions(std::ios::failbit | std::ios::badbit);
    stream << contents << std::flush;
  }
  TemporaryFile(const TemporaryFile&) = delete;
  TemporaryFile& operator=(const TemporaryFile&) = delete;
  ~TemporaryFile() {
    std::error_code ignored;
    std::filesystem::remove(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace tapegrad::testing
