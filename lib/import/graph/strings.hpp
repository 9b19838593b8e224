#pragma once

#include <string>
#include <vector>

#include "import/graph/value.hpp"

namespace tapegrad::importer {

/// A tensor of strings, which no op computes with. Files name their variables and word their assertions in them.
struct Strings : Object {
  std::vector<std::string> list;
};

/// The strings in `value`, or null.
inline const std::vector<std::string>* strings_in(const Value& value) {
  const auto* strings = dynamic_cast<const Strings*>(value.object.get());
  return strings ? &strings->list : nullptr;
}

}  // namespace tapegrad::importer
