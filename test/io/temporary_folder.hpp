#pragma once

#include <unistd.h>

#include <filesystem>
#include <iterator>
#include <string>

namespace tapegrad::testing {

/// A folder that is removed, with all that is in it, when this ends. There is one at a time.
class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directory(path_); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const char* name) const { return path_ / name; }
  std::ptrdiff_t entries() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("tapegrad-test-folder-" + std::to_string(getpid()));
};

}  // namespace tapegrad::testing
