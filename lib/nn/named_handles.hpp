#pragma once

#include <string>
#include <utility>
#include <vector>

#include <tapegrad/nn/module.hpp>

namespace tapegrad::detail {

struct NamedHandles {
  std::vector<std::pair<std::string, Variable>> variables;
  std::vector<std::pair<std::string, random::Generator>> generators;
  bool uses_default_generator = false;
};

/// A module's variables and generators, each under its first path. The caller must check for state outside the members.
NamedHandles named_handles_of(ModuleReference module);

}  // namespace tapegrad::detail
