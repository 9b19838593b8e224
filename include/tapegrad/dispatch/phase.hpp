#pragma once

#include <cstdint>
#include <string_view>

namespace tapegrad {

/// Which part of an op is running.
enum class OpPhase : std::uint8_t {
  value,     ///< its computation
  gradient,  ///< its reverse rule
  tangent,   ///< its forward rule
};

/// The name of `phase` as it is spelled in code.
constexpr std::string_view to_string(OpPhase phase) {
  if (phase == OpPhase::value) return "value";
  return phase == OpPhase::gradient ? "gradient" : "tangent";
}

}  // namespace tapegrad
