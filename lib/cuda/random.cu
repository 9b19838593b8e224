#include <concepts>
#include <limits>
#include <numbers>

#include "cuda/drivers.hpp"
#include "cuda/grid.cuh"
#include "cuda/walk.hpp"
#include "device/formulas/philox.hpp"
#include "device/formulas/scalar_math.hpp"
#include "device/tasks.hpp"

namespace tapegrad::cuda {
namespace {

using kernel::RandomTask;
using Words = std::array<std::uint32_t, 4>;

template <class T>
inline constexpr int per_block = static_cast<int>(kernel::elements_per_block(dtype_of<T>));

__device__ std::uint64_t joined(const Words& words, std::size_t pair) {
  return std::uint64_t{words[2 * pair + 1]} << 32U | words[2 * pair];
}

template <std::floating_point T>
__device__ T to_unit(const Words& words, std::size_t i) {
  if constexpr (std::same_as<T, float>) {
    return static_cast<float>(words[i] >> 8U) * 0x1p-24F;
  } else {
    return static_cast<double>(joined(words, i) >> 11U) * 0x1p-53;
  }
}

// The Box-Muller transform turns a pair of uniform numbers into a pair of normal ones.
template <class T>
__device__ void make_normal(T& first, T& second) {
  const T radius = std::sqrt(T(-2) * std::log(T(1) - first));
  const T angle = T(2 * std::numbers::pi) * second;
  first = radius * std::cos(angle);
  second = radius * std::sin(angle);
}

template <class T>
__device__ Pack<T, per_block<T>> values_of(const Words& words, const RandomTask& task) {
  Pack<T, per_block<T>> pack;
  T* values = pack.elements;
  constexpr std::size_t count = per_block<T>;
  if constexpr (std::integral<T>) {
    for (std::size_t i = 0; i < count; ++i) {
      const auto above_low = static_cast<std::uint64_t>(__uint128_t{joined(words, i)} * task.span >> 64U);
      values[i] = static_cast<T>(static_cast<std::uint64_t>(task.low) + above_low);
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) values[i] = to_unit<T>(words, i);
    const bool normal = task.distribution == kernel::Distribution::normal;
    if (normal) {
      for (std::size_t i = 0; i < count; i += 2) make_normal(values[i], values[i + 1]);
    }
    const T limit = normal ? std::numeric_limits<T>::infinity() : static_cast<T>(task.limit);
    for (std::size_t i = 0; i < count; ++i) {
      // This matches the CPU bit for bit only without a fused multiply-add, which --fmad=false rules out.
      const T value = static_cast<T>(task.offset) + static_cast<T>(task.scale) * values[i];
      values[i] = limit < value ? limit : value;
    }
  }
  return pack;
}

// A thread makes the elements of one Philox block at a time.
template <class T>
__global__ void __launch_bounds__(block_size) fill_random(const __grid_constant__ RandomTask task) {
  using Values = Pack<T, per_block<T>>;
  const bool aligned = reinterpret_cast<std::uintptr_t>(task.output) % sizeof(Values) == 0;
  for (std::int64_t block = first_item(); block * per_block<T> < task.count; block += item_step()) {
    const Values values =
        values_of<T>(kernel::philox(task.key, task.counter + static_cast<std::uint64_t>(block)), task);
    const std::int64_t first = block * per_block<T>;
    T* output = static_cast<T*>(task.output) + first;
    if (aligned && first + per_block<T> <= task.count) {
      *reinterpret_cast<Values*>(output) = values;
    } else {
      for (int i = 0; i < per_block<T>; ++i) {
        if (first + i < task.count) output[i] = values.elements[i];
      }
    }
  }
}

}  // namespace

void random(const RandomTask& task) {
  void (*fill)(RandomTask) = fill_random<std::int64_t>;
  if (task.dtype == float32) fill = fill_random<float>;
  if (task.dtype == float64) fill = fill_random<double>;
  launch(fill, blocks_for(task.count, block_size * kernel::elements_per_block(task.dtype)), block_size, task);
}

}  // namespace tapegrad::cuda
