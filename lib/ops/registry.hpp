#pragma once

#include <string_view>

#include <tapegrad/dispatch/op.hpp>

namespace tapegrad::detail {

/// The built-in or registered op of this name, or null.
const OpDefinition* find_op(std::string_view name);

}  // namespace tapegrad::detail
