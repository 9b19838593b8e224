// How a table is laid out, found from its first lines. docs/files.md states the rules.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/io/csv.hpp>

namespace tapegrad::detail::csv {

/// A line that is neither blank nor a comment.
struct SampleLine {
  std::int64_t number;
  std::string text;
};

struct Layout {
  char delimiter = ',';
  std::optional<char> decimal_mark;  // unknown while no number has shown one
  std::size_t first_row = 0;         // in the sample; what comes before is titles and the header
  std::optional<std::size_t> header;
  bool has_index = false;
  std::size_t width = 0;  // with the index
  std::vector<std::string> names;

  std::size_t columns() const { return width - (has_index ? 1 : 0); }
};

/// Fails if there are no rows, or if they could mean two things. Whether each row is sound is left to the reader.
Layout find_layout(std::string_view file, std::span<const SampleLine> sample, const io::CsvOptions& options);

/// Fails because the mark in `cell`, in `column` from 0, may be a decimal mark or a thousands separator.
[[noreturn]] void refuse_doubtful_mark(std::string_view file, std::int64_t line, std::size_t column,
                                       std::string_view cell, char mark);

/// "1 cell" or "2 cells".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace tapegrad::detail::csv
