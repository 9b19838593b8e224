// Single random numbers, made from Philox's bits in the order and by the methods that TensorFlow's CPU kernels use.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include "device/formulas/philox.hpp"

namespace tapegrad::importer::tensorflow {

/// A place in the bits of one key.
struct StreamPosition {
  std::uint64_t key = 0;
  std::uint64_t counter = 0;
  std::uint64_t upper_counter = 0;

  /// The place that is `blocks` of 128 bits further on.
  StreamPosition after(std::uint64_t blocks) const {
    return {key, counter + blocks, upper_counter + (counter + blocks < counter ? 1 : 0)};
  }
};

class RandomStream {
 public:
  explicit RandomStream(StreamPosition start) : next_(start) {}

  std::uint32_t word() {
    if (used_ == words_.size()) {
      words_ = kernel::philox(next_.key, next_.counter, next_.upper_counter);
      next_ = next_.after(1);
      used_ = 0;
    }
    return words_[used_++];
  }

  std::uint64_t double_word() {
    const std::uint64_t low = word();
    return low | std::uint64_t{word()} << 32U;
  }

  /// A multiple of 2^-bits in [0, 1).
  float fraction(unsigned bits) {
    return static_cast<float>(word() & ((1U << bits) - 1)) / static_cast<float>(1U << bits);
  }

  template <std::floating_point T>
  T uniform() {
    if constexpr (std::same_as<T, float>) {
      return fraction(23);
    } else {
      const std::uint64_t high = word() & 0xFFFFFU;
      return static_cast<double>(high << 32U | word()) * 0x1p-52;
    }
  }

  /// Two standard normal numbers, by the method of Box and Muller.
  template <std::floating_point T>
  std::array<T, 2> normals() {
    const T radius = std::sqrt(-2 * std::log(std::max(uniform<T>(), static_cast<T>(1e-7))));
    const auto angle = static_cast<T>(2 * std::numbers::pi * uniform<T>());
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

 private:
  StreamPosition next_;
  std::array<std::uint32_t, 4> words_{};
  std::size_t used_ = 4;
};

/// Each gives sample number `index` of a draw that starts at `start`, or NaN for parameters that make no distribution.
double gamma_sample(StreamPosition start, std::uint64_t index, double shape);
double poisson_sample(StreamPosition start, std::uint64_t index, double rate);
double binomial_sample(StreamPosition start, std::uint64_t index, double trials, double chance);

}  // namespace tapegrad::importer::tensorflow
