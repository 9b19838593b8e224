#include "io/csv/header.hpp"

#include <algorithm>
#include <span>

#include "io/csv/columns.hpp"
#include "io/csv/line_reader.hpp"

namespace tapegrad::detail::csv {
namespace {

Cells filled_cells(std::string_view line, char delimiter) {
  Cells cells;
  split(line, delimiter, cells);
  cells.resize(filled_width(cells));
  return cells;
}

/// Without its first column, id,400,500 is a sound row. Only a label that comes again shows that it is one.
bool may_be_mixed_header(std::span<const SampleLine> rows, const Layout& layout) {
  const Cells first = filled_cells(rows[0].text, layout.delimiter);
  const auto is_name = [](std::string_view cell) {
    return is_word(cell) || (!is_any_number(cell) && std::ranges::none_of(cell, is_digit));
  };
  // The reader has better advice for a word in a column that is read.
  const auto is_bad = [&](std::size_t column) { return column < first.size() && is_name(first[column]); };
  if (rows.size() < 2 || std::ranges::none_of(first, is_name) || std::ranges::any_of(layout.used, is_bad)) return false;
  return std::ranges::none_of(rows, [&](const SampleLine& row) {
    const Cells cells = filled_cells(row.text, layout.delimiter);
    for (std::size_t i = 0; i < std::min(cells.size(), first.size()); ++i) {
      if (cells[i] == first[i] && is_word(cells[i])) return cells != first;
    }
    return false;
  });
}

}  // namespace

Cells names_in_comments(const Sample& sample, const io::CsvOptions& options, const Layout& layout) {
  const SampleLine& first = sample.lines[layout.first_row];
  const auto is_chosen = [&](std::string_view cell) {
    return std::ranges::count(options.use_columns, cell) + std::ranges::count(options.skip_columns, cell) > 0;
  };
  Cells names;
  if (names_columns(options) &&
      (!needs_header(options) || std::ranges::any_of(filled_cells(first.text, layout.delimiter), is_chosen))) {
    return names;
  }
  for (const SampleLine& comment : sample.comments) {
    if (comment.number > first.number) break;
    const Cells cells = filled_cells(uncommented(comment.text, layout.delimiter), layout.delimiter);
    if (cells.size() != layout.width || std::ranges::none_of(cells, is_word) || cells[0].empty()) continue;
    if (std::ranges::none_of(cells, is_any_number)) names = cells;
  }
  return names;
}

void check_first_row(std::string_view file, const Sample& sample, const io::CsvOptions& options, const Layout& layout) {
  const auto rows = std::span(sample.lines).subspan(layout.first_row);
  if (!options.header && !layout.header && may_be_mixed_header(rows, layout)) refuse_doubtful_row(file, rows[0]);

  // A column that was found by its name shows which line is the header.
  if (options.header != true || needs_header(options) || (!layout.header && layout.unused_columns() > 0)) return;
  const SampleLine& first = layout.header ? sample.lines[*layout.header] : rows[0];
  if (sample.comments.empty() || sample.comments[0].number > first.number ||
      std::ranges::none_of(filled_cells(first.text, layout.delimiter), is_any_number)) {
    return;
  }
  refuse_line(file, first.number, "the header may be a comment above, or this line, ", csv::quoted(first.text),
              ". Do without the header option for the first, or set the skip_lines option to ", first.number - 1,
              " for the second.");
}

void refuse_doubtful_row(std::string_view file, const SampleLine& first) {
  refuse_line(file, first.number, csv::quoted(first.text), " may be the first row, or numbers that name the columns. ",
              "Set the header option to false for the first, or to true for the second.");
}

}  // namespace tapegrad::detail::csv
