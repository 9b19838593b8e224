#include <algorithm>
#include <numbers>

#include "cpu/simd/install.hpp"
#include "cpu/simd/vector_math.hpp"
#include "device/formulas/philox.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

using kernel::RandomTask;

constexpr std::size_t batch = 256;

// The raw bits of a batch of elements: one word for each float32, and two for anything wider.
template <class T>
auto draw_bits(const RandomTask& task, std::int64_t first, std::int64_t count) {
  constexpr std::int64_t per_block = kernel::elements_per_block(dtype_of<T>);
  std::array<std::conditional_t<per_block == 4, std::uint32_t, std::uint64_t>, batch> bits{};
  const std::uint64_t counter = task.counter + static_cast<std::uint64_t>(first / per_block);
  const auto blocks = static_cast<std::size_t>((count + per_block - 1) / per_block);
  for (std::size_t block = 0; block < blocks; ++block) {
    const auto words = kernel::philox(task.key, counter + block);
    for (std::size_t i = 0; i < per_block; ++i) {
      if constexpr (per_block == 4) {
        bits[4 * block + i] = words[i];
      } else {
        bits[2 * block + i] = std::uint64_t{words[2 * i + 1]} << 32U | words[2 * i];
      }
    }
  }
  return bits;
}

float to_unit(std::uint32_t bits) { return static_cast<float>(static_cast<std::int32_t>(bits >> 8U)) * 0x1p-24F; }
double to_unit(std::uint64_t bits) { return static_cast<double>(static_cast<std::int64_t>(bits >> 11U)) * 0x1p-53; }

// Box and Muller's transform makes each pair of uniform numbers a pair of normal ones.
template <class T>
void make_normal(std::array<T, batch>& values, std::int64_t count) {
  using V = Vector<T>;
  for (std::size_t at = 0; at < static_cast<std::size_t>(count); at += 2 * V::size) {
    const V low = V::load(&values[at]);
    const V high = V::load(&values[at + V::size]);
    const V radius = sqrt(V(-2) * log(V(1) - shuffle<[](int lane) { return 2 * lane; }>(low, high)));
    const V angle = V(2 * std::numbers::pi) * shuffle<[](int lane) { return 2 * lane + 1; }>(low, high);
    const V x = radius * cos(angle);
    const V y = radius * sin(angle);
    constexpr int size = V::size;
    shuffle<[](int lane) { return lane / 2 + lane % 2 * size; }>(x, y).store(&values[at]);
    shuffle<[](int lane) { return (size + lane) / 2 + lane % 2 * size; }>(x, y).store(&values[at + V::size]);
  }
}

template <class T>
[[gnu::flatten]] void fill_random(const RandomTask& task, std::int64_t first, std::int64_t last) {
  for (; first < last; first += std::int64_t{batch}) {
    const std::int64_t count = std::min<std::int64_t>(batch, last - first);
    const auto bits = draw_bits<T>(task, first, count);
    std::array<T, batch> values;
    if constexpr (std::integral<T>) {
      // The high half of the product favours no value by more than span / 2^64.
      for (std::size_t i = 0; i < batch; ++i)
        values[i] = task.low + static_cast<T>(__uint128_t{bits[i]} * task.span >> 64U);
    } else {
      for (std::size_t i = 0; i < batch; ++i) values[i] = to_unit(bits[i]);
      const bool normal = task.distribution == kernel::Distribution::normal;
      if (normal) make_normal(values, count);
      const T limit = normal ? std::numeric_limits<T>::infinity() : static_cast<T>(task.limit);
      for (T& value : values) value = std::min(static_cast<T>(task.offset) + static_cast<T>(task.scale) * value, limit);
    }
    std::copy_n(values.begin(), count, static_cast<T*>(task.output) + first);
  }
}

}  // namespace

[[gnu::flatten]] void install_random(KernelTable& table) {
  table.random[column_of<float>] = fill_random<float>;
  table.random[column_of<double>] = fill_random<double>;
  table.random[column_of<std::int64_t>] = fill_random<std::int64_t>;
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
