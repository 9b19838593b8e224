// A count with its noun, for the messages of the library and of the command, which sees only public headers.
#pragma once

#include <concepts>
#include <string>
#include <string_view>

namespace tapegrad::detail {

/// "1 row" or "2 rows".
std::string counted(std::integral auto count, std::string_view noun) {
  return std::to_string(count).append(" ").append(noun).append(count == 1 ? "" : "s");
}

}  // namespace tapegrad::detail
