// TAPEGRAD_PROGRAMS sets how many random programs are tried, and TAPEGRAD_FIRST_SEED where they start.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>

namespace tapegrad::testing {

inline std::uint64_t setting(const char* name, std::uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text ? std::stoull(text) : otherwise;
}

}  // namespace tapegrad::testing
