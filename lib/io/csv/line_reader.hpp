// The lines of a text file, in UTF-8.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "io/byte_reader.hpp"

namespace tapegrad::detail {

struct Line {
  std::int64_t number;  // from 1
  std::string_view text;
};

/// Throws "file:line: pieces", the form that editors jump to.
template <class... Pieces>
[[noreturn]] void refuse_line(std::string_view file, std::int64_t line, const Pieces&... pieces) {
  fail<FileError>(message(file, ":", line), pieces...);
}

/// Reads a file, or standard input for "-". A line ends in LF, CR LF or CR. A byte-order mark selects UTF-16 or UTF-32;
/// any other bytes pass as they are.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{64} << 20;

  LineReader(std::string_view op, const std::filesystem::path& path);
  ~LineReader();

  /// The next line, without its ending. Its text lasts until the next call.
  std::optional<Line> next();

  const std::string& name() const { return file_.name(); }
  std::optional<double> progress() const;

 private:
  class Decoder;

  std::string_view read_piece();
  void append(std::string_view piece);
  void check_is_text() const;

  ByteReader file_;
  std::unique_ptr<Decoder> decoder_;
  std::string piece_;
  std::string text_;  // with LF for every ending
  std::size_t start_ = 0;
  std::size_t dropped_ = 0;  // from the front of the text
  std::int64_t line_number_ = 0;
  bool after_return_ = false;
  bool at_end_ = false;
};

}  // namespace tapegrad::detail
