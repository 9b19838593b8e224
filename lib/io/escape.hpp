#pragma once

#include <string>
#include <string_view>

namespace tapegrad::detail {

/// `name` as it is written between the quotes of a JSON string: on one line, and valid UTF-8 whatever its bytes.
std::string escaped(std::string_view name);

/// Whether `text` is well-formed UTF-8.
bool is_utf8(std::string_view text);

}  // namespace tapegrad::detail
