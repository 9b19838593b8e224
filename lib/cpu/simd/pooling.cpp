// Pooling, with each window's result in a register and vectors across the channels.
#include "cpu/simd/install.hpp"
#include "cpu/simd/vector.hpp"
#include "device/formulas/arithmetic.hpp"

namespace tapegrad::cpu::TAPEGRAD_ISA {
namespace {

// One vector of channels of one window.
template <class T, class Count>
struct Window {
  const WindowRun& run;
  std::int64_t pixel, output;  // offsets in elements
  Count lanes;

  void for_each_tap(const auto& visit) const {
    for (std::int64_t tap = 0; tap < run.tap_count; ++tap) visit(pixel + run.taps[tap]);
  }
  Vector<T> read(const void* array, std::int64_t at) const { return load(static_cast<const T*>(array) + at, lanes); }
  void write(std::int64_t at, Vector<T> value) const { value.store(static_cast<T*>(run.result) + at, lanes); }
  void add(std::int64_t at, Vector<T> value) const { write(at, run.adds ? read(run.result, at) + value : value); }

  template <class F>
  Vector<T> combined(const void* pixels, std::int64_t first, std::int64_t last) const {
    Vector<T> total = read(pixels, pixel + run.taps[first]);
    for (std::int64_t tap = first + 1; tap < last; ++tap) total = F::of(total, read(pixels, pixel + run.taps[tap]));
    return total;
  }
  Vector<T> largest(const void* pixels) const { return combined<kernel::Maximum>(pixels, 0, run.tap_count); }

  // A wide window is summed by halves, so that it does not drift.
  Vector<T> sum(std::int64_t first, std::int64_t last) const {
    return last - first <= 64 ? combined<kernel::Add>(run.source, first, last) : sum_of_halves(first, last);
  }
  [[gnu::flatten, gnu::noinline]] Vector<T> sum_of_halves(std::int64_t first, std::int64_t last) const {
    const std::int64_t middle = (first + last) / 2;
    return sum(first, middle) + sum(middle, last);
  }
};

constexpr auto largest = [](const auto& window) { window.write(window.output, window.largest(window.run.source)); };

constexpr auto largest_chain = [](const auto& window) {
  const auto best = window.largest(window.run.pooled);
  auto unclaimed = window.read(window.run.source, window.output);
  const decltype(best) zero = 0;
  window.for_each_tap([&](std::int64_t at) {
    const auto x = window.read(window.run.pooled, at);
    const auto wins = either(x == best, is_nan(x));
    window.add(at, select(wins, unclaimed, zero));
    unclaimed = select(wins, zero, unclaimed);
  });
};

constexpr auto average = [](const auto& window) {
  window.write(window.output, window.sum(0, window.run.tap_count) / window.run.tap_count);
};

constexpr auto average_transpose = [](const auto& window) {
  const auto share = window.read(window.run.source, window.output) / window.run.tap_count;
  window.for_each_tap([&](std::int64_t at) { window.add(at, share); });
};

template <class T, auto Pool>
[[gnu::flatten]] void each_window(const WindowRun& given) {
  const WindowRun run = given;  // a copy, which the stores cannot be thought to change
  for (std::int64_t i = 0; i < run.count; ++i) {
    for_each_vector<T>(run.channels, [&](std::int64_t channel, auto lanes) {
      Pool(Window<T, decltype(lanes)>{run, run.pixel + i * run.step + channel, run.output + i * run.channels + channel,
                                      lanes});
    });
  }
}

template <class T>
void install_for(KernelTable& table) {
  const auto entry = [&](kernel::Pooling kind) -> auto& {
    return table.pooling[static_cast<std::size_t>(kind)][column_of<T>];
  };
  entry(kernel::Pooling::max) = each_window<T, largest>;
  entry(kernel::Pooling::max_backward) = each_window<T, largest_chain>;
  entry(kernel::Pooling::average) = each_window<T, average>;
  entry(kernel::Pooling::average_transpose) = each_window<T, average_transpose>;
}

}  // namespace

[[gnu::flatten]] void install_pooling(KernelTable& table) {
  install_for<float>(table);
  install_for<double>(table);
}

}  // namespace tapegrad::cpu::TAPEGRAD_ISA
