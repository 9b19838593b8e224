// The contents of a file, whether it is gzipped or not.
#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/fail.hpp"

namespace tapegrad::detail {

/// Bytes on the heap, aligned for any element type.
struct Bytes {
  struct Free {
    void operator()(std::byte* memory) const;
  };

  /// Makes room for `capacity` bytes and keeps the contents, or returns false if there is no such memory.
  [[nodiscard]] bool reserve(std::size_t capacity);

  std::unique_ptr<std::byte, Free> data;
  std::size_t size = 0;
};

/// What the path "-" stands for.
enum class Dash { file_name, standard_stream };

/// Reads a file once from start to end, so a pipe will do, and inflates it if it begins as gzip does. Every fault is a
/// `FileError` that names `op` and the path. A gzip checksum is verified only by a read that asks for what follows it.
class ByteReader {
 public:
  ByteReader(std::string_view op, const std::filesystem::path& path, Dash dash = Dash::file_name);
  ByteReader(const ByteReader&) = delete;
  ByteReader& operator=(const ByteReader&) = delete;
  ~ByteReader();

  /// Fills `destination`, and returns how many bytes that took: fewer than its size only at the end of the contents.
  std::size_t read(std::span<std::byte> destination);

  /// The next `limit` bytes, or all that are left. Memory grows as they arrive, so `limit` need not be trusted.
  Bytes read_up_to(std::size_t limit);

  /// All that is left, which must be exactly the elements of `shape`. Memory grows as they arrive.
  Bytes read_array(const Shape& shape, std::int64_t element_size);

  /// The path, or "standard input".
  const std::string& name() const { return path_; }

  /// The number of bytes in the contents, if that is known before they are read.
  std::optional<std::size_t> size() const;

  /// The fraction of the stored bytes that have been used, if their number is known.
  std::optional<double> progress() const;

  /// Throws "op: path: pieces".
  template <class Kind = FileError, class... Pieces>
  [[noreturn]] void refuse(const Pieces&... pieces) const {
    fail<Kind>(op_, path_, ": ", pieces...);
  }

 private:
  class Inflater;
  struct Close {
    void operator()(std::FILE* file) const;
  };

  std::size_t read_file(std::span<std::byte> destination);
  bool has_input();
  std::size_t read_plain(std::span<std::byte> destination);
  std::size_t read_gzipped(std::span<std::byte> destination);

  std::string op_;
  std::string path_;
  std::unique_ptr<std::FILE, Close> file_;
  std::vector<std::byte> buffer_;
  std::span<std::byte> input_;  // what is left of the buffer
  std::unique_ptr<Inflater> inflater_;
  std::size_t stored_size_ = 0;  // or 0 if it is unknown
  std::size_t stored_read_ = 0;
};

}  // namespace tapegrad::detail
