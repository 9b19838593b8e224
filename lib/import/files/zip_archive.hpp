#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "import/files/folder.hpp"

struct zip;

namespace tapegrad::importer {

/// A zip file, read by libzip. Every fault is a `FileError`, to which the caller adds the path.
class ZipArchive {
 public:
  explicit ZipArchive(const File& file);
  ZipArchive(const ZipArchive&) = delete;
  ZipArchive& operator=(const ZipArchive&) = delete;
  ~ZipArchive();

  /// The bytes of the member `name`, if there is one. One of more than `limit` is refused before it is unpacked.
  std::optional<std::string> read(const std::string& name, std::uint64_t limit) const;

 private:
  zip* archive_ = nullptr;
};

}  // namespace tapegrad::importer
