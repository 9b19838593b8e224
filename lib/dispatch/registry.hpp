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

bool is_builtin(const OpDefinition& op);

/// Whether the rules of `op` are the library's, so that they are linear, made of ops, and safe to run on any numbers.
inline bool has_own_rules(const OpDefinition& op) { return op.own_rules || is_builtin(op); }

/// The op registered as `name`, or null.
const OpDefinition* find_op(std::string_view name);

}  // namespace tapegrad::detail
