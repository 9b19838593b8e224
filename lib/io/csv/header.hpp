// For a table without a line of words above its rows: whether a comment or the first row may name the columns.
#pragma once

#include <string_view>

#include <tapegrad/io/csv.hpp>

#include "io/csv/cells.hpp"
#include "io/csv/layout.hpp"

namespace tapegrad::detail::csv {

/// The cells of the last comment above the rows that is as wide as they are with words and no numbers, or none. That is
/// how NumPy's savetxt writes a header. Columns that are chosen by number, or named by the first row, do without it.
Cells names_in_comments(const Sample& sample, const io::CsvOptions& options, const Layout& layout);

/// Once the columns are chosen, fails if a header may have been taken for a row, or a row for the header.
void check_first_row(std::string_view file, const Sample& sample, const io::CsvOptions& options, const Layout& layout);

[[noreturn]] void refuse_doubtful_row(std::string_view file, const SampleLine& first);

}  // namespace tapegrad::detail::csv
