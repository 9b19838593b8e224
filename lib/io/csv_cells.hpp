// From one line of a table to its cells, and from a cell to its number. No locale has a say.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/dtype.hpp>

namespace tapegrad::detail::csv {

using Cells = std::vector<std::string_view>;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// Whether the line has nothing but spaces, or is a spreadsheet's row of empty cells.
bool is_blank(std::string_view line);
bool is_comment(std::string_view line);

/// Whether some delimiter occurs often enough in `line` to give it more than `count` cells.
bool may_have_more_cells(std::string_view line, std::size_t count);

/// Sets `cells` to those of `line`, without the spaces and quotes around them. The delimiter ' ' is any run of spaces
/// and tabs. A cell whose quotes do not enclose it keeps them.
void split(std::string_view line, char delimiter, Cells& cells);

/// The number of cells up to the last that is not empty.
std::size_t filled_width(const Cells& cells);

enum class Parsed { number, not_a_number, out_of_range, fractional };

/// Writes the number in `cell` to `element`, rounded once if `dtype` is floating, and exactly if it is not.
Parsed parse(std::string_view cell, char decimal_mark, DType dtype, void* element);

bool is_number(std::string_view cell, char decimal_mark);

/// Parses a line of exactly `count` bare numbers with decimal points, as programs write them, in one pass. It returns
/// false for anything else, and then `split` and `parse` have the last word.
bool parse_plain_row(std::string_view line, char delimiter, DType dtype, std::size_t count, void* elements);

/// Whether `text` could be one number whose thousands are set off by `separator`, as in 12,345 or -1.234.567,8.
bool has_thousands(std::string_view text, char separator);

/// `text` in quotes, shortened and safe to print.
std::string quoted(std::string_view text);

}  // namespace tapegrad::detail::csv
