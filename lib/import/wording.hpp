// Phrases for messages and summaries.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/core/detail/counted.hpp>
#include <tapegrad/import/model.hpp>

namespace tapegrad::importer {

using detail::counted;

/// `"a", "b" and 3 more`, or `none`.
std::string quoted_list(const std::vector<std::string>& names, std::size_t shown = 20);

/// `[?, 12]`, or `[...]` if the rank is free.
std::string shape_text(const PartialShape& shape);

/// What stands between spaces.
std::vector<std::string_view> words_of(std::string_view text);

}  // namespace tapegrad::importer
