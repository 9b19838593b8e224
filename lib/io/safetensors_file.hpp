// safetensors: the length of a header in 8 bytes, the header, then the elements, little-endian and row-major.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>

#include "io/byte_reader.hpp"
#include "io/safetensors_header.hpp"

namespace tapegrad::detail {

/// Reads the header on construction, and then the tensors one at a time. Every fault is a `FileError` that names `op`.
class SafetensorsReader {
 public:
  using Inspector = std::function<void(std::span<const std::byte>)>;

  SafetensorsReader(std::string_view op, const std::filesystem::path& path);

  const ByteReader& file() const { return file_; }
  const std::string& header_text() const { return text_; }
  const SafetensorsHeader& header() const { return header_; }

  /// The tensor of the next entry, on the host. `inspect` sees its bytes as the file has them.
  Tensor read_next(const Inspector& inspect = {});

 private:
  void read_header_text();
  void check_end();

  std::string op_;
  ByteReader file_;
  std::string text_;
  SafetensorsHeader header_;
  std::size_t next_ = 0;
};

/// A header for `tensors`, without metadata. The widest elements come first, so that every tensor is aligned.
SafetensorsHeader lay_out_safetensors(std::string_view op, const std::map<std::string, Tensor>& tensors);

/// Replaces the file with `text`, which was formatted from `header`, and the tensors that it lists.
void write_safetensors_file(std::string_view op, const std::filesystem::path& path, std::string_view text,
                            const SafetensorsHeader& header, const std::map<std::string, Tensor>& tensors);

}  // namespace tapegrad::detail
