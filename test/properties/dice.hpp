#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include <tapegrad/tapegrad.hpp>

namespace tapegrad::testing {

/// Random choices by SplitMix64, which unlike the standard's distributions are the same everywhere. Compilers differ
/// in the order of a call's arguments, so no two of those may draw.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111eb;
    return z ^ (z >> 31U);
  }

  std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(count));
  }
  /// From `first` to `last`, both included.
  std::int64_t between(std::int64_t first, std::int64_t last) { return first + below(last - first + 1); }
  bool one_in(std::int64_t count) { return below(count) == 0; }
  const auto& among(const auto& choices) { return std::data(choices)[below(std::ssize(choices))]; }

  std::vector<std::int64_t> permutation(std::int64_t count) {
    std::vector<std::int64_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::int64_t i = count - 1; i > 0; --i) std::swap(order[i], order[below(i + 1)]);
    return order;
  }

  /// Integers in [low, high).
  Tensor integers(const Shape& shape, std::int64_t low, std::int64_t high) {
    std::vector<std::int64_t> values(std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies()));
    for (std::int64_t& value : values) value = low + below(high - low);
    return tensor(values, shape);
  }

  /// Float64 numbers in [-1, 1).
  Tensor numbers(const Shape& shape) {
    constexpr std::int64_t steps = std::int64_t{1} << 52;
    return cast(integers(shape, -steps, steps), float64) / steps;
  }

 private:
  std::uint64_t state_;
};

}  // namespace tapegrad::testing
