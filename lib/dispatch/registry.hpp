#pragma once

#include <string_view>
#include <vector>

#include <tapegrad/dispatch/op.hpp>

namespace tapegrad::detail {

using OpList = std::vector<const OpDefinition*>;

template <class... Ops>
OpList list_ops() {
  return {&definition_of<Ops>...};
}

/// The library's own ops, which lib/ops lists. Objects that register themselves would not survive a static link.
OpList builtin_ops();

/// The op registered as `name`, or null.
const OpDefinition* find_op(std::string_view name);

}  // namespace tapegrad::detail
