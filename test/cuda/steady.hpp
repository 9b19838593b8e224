// What a repeated piece of work asks of the GPU. Only the emulator can count that.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "catch.hpp"
#include "cuda/emulator/counts.hpp"

namespace tapegrad::testing {

/// Runs `step` three times, and checks that the last calls no cudaMalloc, and waits only the `waits` times that it
/// looks for an infinite slope. It gives the launches of that one, or nothing on a real GPU.
inline std::optional<std::int64_t> check_steady(const std::function<void()>& step, std::int64_t waits = 0) {
  step();
  step();
  const auto before = emulator::counts();
  step();
  const auto after = emulator::counts();
  synchronize();
  if (!before || !after) return std::nullopt;
  CHECK(after->synchronizations == before->synchronizations + waits);
  CHECK(after->allocations == before->allocations);
  return after->launches - before->launches;
}

}  // namespace tapegrad::testing
