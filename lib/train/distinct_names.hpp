#pragma once

#include <set>
#include <string>
#include <string_view>

#include <tapegrad/train/checkpoint.hpp>

#include "core/fail.hpp"
#include "dispatch/variable_state.hpp"
#include "io/safetensors_header.hpp"

namespace tapegrad::detail {

inline void claim_name(std::string_view op, std::set<std::string>& names, const std::string& name) {
  if (!names.insert(name).second) fail<ValueError>(op, "two things are named ", in_quotes(name), ". Rename one.");
}

inline std::set<std::string> distinct_names(std::string_view op, const NamedVariables& variables) {
  std::set<std::string> names;
  for (const auto& [name, variable] : variables) {
    if (name.empty()) fail<ValueError>(op, describe(variable), " has no name. Give it one.");
    claim_name(op, names, name);
  }
  return names;
}

}  // namespace tapegrad::detail
