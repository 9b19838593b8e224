// TFRecord files: a series of byte strings, each with its length and checksums.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace tapegrad::detail {

/// `payload` as it stands in a file.
std::string framed_record(std::string_view payload);

/// A new file that grows by whole records, which others may read meanwhile. A fault is a `FileError` that names `op`.
class RecordFile {
 public:
  RecordFile(std::string_view op, std::filesystem::path path);
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;
  ~RecordFile();

  /// Hands a record to the system unbuffered, so that it outlives a killed process. After a fault it may be tried
  /// again.
  void append(std::string_view payload);

  const std::filesystem::path& path() const { return path_; }

 private:
  std::string op_;
  std::filesystem::path path_;
  int descriptor_;
  std::int64_t size_ = 0;
};

}  // namespace tapegrad::detail
