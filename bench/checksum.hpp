// Inputs that every engine can make alike, and a number by which to compare their results.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

namespace timing {

// Numbers in [-1, 1) from a hash of their place and `seed`.
inline std::vector<double> noise(std::int64_t count, int seed) {
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    std::uint64_t bits = (i + 1) * 0x9E3779B97F4A7C15 + seed * 0xD1B54A32D192ED03;
    bits = (bits ^ bits >> 31) * 0xBF58476D1CE4E5B9;
    values[i] = static_cast<double>(bits >> 40) / (1 << 23) - 1;
  }
  return values;
}

// One number that depends on every value, its sign and its place.
inline double checksum(const std::vector<double>& values) {
  const std::vector<double> weights = noise(std::ssize(values), 99);
  double total = 0;
  for (std::size_t i = 0; i < values.size(); ++i) total += std::abs(values[i]) + weights[i] * values[i];
  return total;
}

}  // namespace timing
