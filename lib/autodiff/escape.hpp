#pragma once

#include <string>
#include <string_view>

namespace tapegrad::detail {

/// `name` as it is written between the quotes of a JSON string: on one line, and valid UTF-8 whatever its bytes.
std::string escaped(std::string_view name);

}  // namespace tapegrad::detail
