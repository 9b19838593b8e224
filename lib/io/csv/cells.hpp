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

/// Beyond ASCII, all count but the blocks of UTF-8 that hold signs, currencies and full-width digits.
constexpr bool is_letter(char c) {
  const auto code = static_cast<unsigned char>(c);
  return ((code | 0x20U) >= 'a' && (code | 0x20U) <= 'z') || (code > 0xc2U && code != 0xe2U && code != 0xefU);
}

/// Whether the line has nothing but spaces, or is a spreadsheet's row of empty cells.
bool is_blank(std::string_view line);
/// Whether the line begins with the mark of a comment, outside quotes.
bool is_comment(std::string_view line);
/// A comment without its mark, unless the mark is a cell by itself, as in "#,u,v".
std::string_view uncommented(std::string_view line, char delimiter);

/// `stray` is a quote that cannot be part of a cell of several lines: a ditto mark, or one that closes in mid-cell.
enum class Quotes { closed, open, stray };

/// How the quotes stand at the end of `line`, if any of `delimiters` may begin a cell.
Quotes quotes_after(std::string_view line, std::string_view delimiters, Quotes before = Quotes::closed);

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
/// With either decimal mark.
bool is_any_number(std::string_view cell);
/// Whether the cell could be a name or part of a title, as opposed to a number, a damaged one or a missing one.
bool is_word(std::string_view cell);

/// Parses a line of exactly `count` bare numbers with decimal points, as programs write them, in one pass. It returns
/// false for anything else, and then `split` and `parse` have the last word.
bool parse_plain_row(std::string_view line, char delimiter, DType dtype, std::size_t count, void* elements);

/// Whether `text` could be one number whose thousands are set off by `separator`, as in 12,345 or -1.234.567,8.
bool has_thousands(std::string_view text, char separator);

/// `text` in quotes, shortened and safe to print.
std::string quoted(std::string_view text);

}  // namespace tapegrad::detail::csv
