// Philox 4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): 128 random bits as a pure function of a key and a counter.
#pragma once

#include <array>
#include <cstdint>

#include "device/formulas/portable.hpp"

namespace tapegrad::kernel {

/// `upper` is the upper half of the counter's 128 bits.
TAPEGRAD_PORTABLE constexpr std::array<std::uint32_t, 4> philox(std::uint64_t key, std::uint64_t counter,
                                                                std::uint64_t upper = 0) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto high = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); };
  std::array<std::uint32_t, 4> words{low(counter), high(counter), low(upper), high(upper)};
#if !defined(__CUDACC__)
#pragma GCC unroll 10
#endif
  for (std::uint32_t round = 0; round < 10; ++round) {
    const std::uint64_t first = std::uint64_t{0xD2511F53} * words[0];
    const std::uint64_t second = std::uint64_t{0xCD9E8D57} * words[2];
    words = {high(second) ^ words[1] ^ (low(key) + round * 0x9E3779B9), low(second),
             high(first) ^ words[3] ^ (high(key) + round * 0xBB67AE85), low(first)};
  }
  return words;
}

}  // namespace tapegrad::kernel
