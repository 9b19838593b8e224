// The way to spdlog's logger "tapegrad" for the optional libraries.
#pragma once

#include <string_view>

#include <tapegrad/core/export.hpp>

namespace tapegrad::detail {

TAPEGRAD_API void log_error(std::string_view text);

}  // namespace tapegrad::detail
