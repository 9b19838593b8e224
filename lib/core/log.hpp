// The library's only output: spdlog's logger "tapegrad", on standard error.
#pragma once

#include <string_view>

namespace tapegrad::detail {

void log_debug(std::string_view text);
void log_warning(std::string_view text);

}  // namespace tapegrad::detail
