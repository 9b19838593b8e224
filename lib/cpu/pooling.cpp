// Pooling, a panel of windows at a time and with vectors across the channels.
#include "kernel/pooling.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "cpu/drivers.hpp"
#include "cpu/windows.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::Pooling;
using kernel::PoolingTask;

constexpr std::int64_t longest_panel = 256;

template <class T>
class Panel {
 public:
  Panel(const PoolingTask& task, Range windows)
      : task_(task),
        windows_(windows),
        channels_(task.channels),
        source_(static_cast<const T*>(task.source)),
        result_(static_cast<T*>(task.result)) {}

  void run() const {
    switch (task_.kind) {
      case Pooling::max:
        return task_.choices ? max_with_choices() : max();
      case Pooling::average:
        return average();
      case Pooling::average_transpose:
        return average_transpose();
      case Pooling::pick:
        return pick();
      case Pooling::pick_transpose:
        return pick_transpose();
    }
  }

 private:
  // The conditions below use | and &, since a branch would keep their loops from being vectorized.
  void max() const {
    fill(result_, -std::numeric_limits<T>::infinity());
    for_each_element([x = source_, y = result_](std::int64_t in, std::int64_t out, std::int32_t) {
      const T value = x[in];
      const T best = y[out];
      y[out] = ((value > best) | std::isnan(value)) ? value : best;
    });
  }

  void max_with_choices() const {
    constexpr std::int32_t none = -1;
    fill(result_, T(0));
    fill(task_.choices, none);
    for_each_element(
        [x = source_, y = result_, choices = task_.choices](std::int64_t in, std::int64_t out, std::int32_t tap) {
          const T value = x[in];
          const T best = y[out];
          const std::int32_t choice = choices[out];
          const bool better = (choice == none) | (!(value <= best) & !std::isnan(best));
          y[out] = better ? value : best;
          choices[out] = better ? tap : choice;
        });
  }

  void pick() const {
    fill(result_, T(0));
    for_each_element(
        [x = source_, y = result_, choices = task_.choices](std::int64_t in, std::int64_t out, std::int32_t tap) {
          const T value = x[in];
          y[out] += choices[out] == tap ? value : T(0);
        });
  }

  void pick_transpose() const {
    for_each_element(
        [y = source_, x = result_, choices = task_.choices](std::int64_t in, std::int64_t out, std::int32_t tap) {
          const T value = y[out];
          x[in] += choices[out] == tap ? value : T(0);
        });
  }

  void average() const {
    fill(result_, T(0));
    for_each_element([x = source_, y = result_](std::int64_t in, std::int64_t out, std::int32_t) { y[out] += x[in]; });
    const Counts counts = count_pixels();
    for (std::int64_t window = windows_.first; window < windows_.last; ++window) {
      const auto count = static_cast<T>(counts[place_of(window)]);
      for_each_channel(channels_, [count, y = result_ + window * channels_](std::int64_t c) { y[c] /= count; });
    }
  }

  void average_transpose() const {
    const Counts counts = count_pixels();
    for_each_pixel([&](std::int64_t window, std::int64_t /*tap*/, std::int64_t pixel) {
      const T weight = 1 / static_cast<T>(counts[place_of(window)]);
      const T* y = source_ + window * channels_;
      T* x = result_ + pixel * channels_;
      for_each_channel(channels_, [=](std::int64_t c) { x[c] += y[c] * weight; });
    });
  }

  using Counts = std::array<std::int32_t, longest_panel>;

  std::size_t place_of(std::int64_t window) const { return static_cast<std::size_t>(window - windows_.first); }

  Counts count_pixels() const {
    Counts counts{};
    for_each_pixel([&](std::int64_t window, std::int64_t, std::int64_t) { ++counts[place_of(window)]; });
    return counts;
  }

  template <class Element>
  void fill(Element* outputs, Element value) const {
    for_each_channel(windows_.size() * channels_,
                     [value, first = outputs + windows_.first * channels_](std::int64_t i) { first[i] = value; });
  }

  void for_each_pixel(const auto& visit) const {
    for_each_tap(task_.windows, windows_, {0, task_.windows.taps()}, visit);
  }

  // Calls `visit(in, out, tap)` with the offsets of an element under a window and of that window's own element.
  void for_each_element(auto visit) const {
    for_each_pixel([visit, channels = channels_](std::int64_t window, std::int64_t tap, std::int64_t pixel) {
      const std::int64_t in = pixel * channels;
      const std::int64_t out = window * channels;
      const auto choice = static_cast<std::int32_t>(tap);
      for_each_channel(channels, [=](std::int64_t c) { visit(in + c, out + c, choice); });
    });
  }

  const PoolingTask& task_;
  Range windows_;
  std::int64_t channels_;
  const T* source_;
  T* result_;
};

template <class T>
void pool(const PoolingTask& task) {
  const std::int64_t total = task.windows.outputs();
  const std::int64_t length = std::min(std::clamp<std::int64_t>(2048 / task.channels, 1, longest_panel), total);
  const std::int64_t cost = task.windows.taps() * (task.channels + 4);
  const auto run = [&](Range windows) {
    for_each_piece(windows, length, [&](Range panel) { Panel<T>(task, panel).run(); });
  };
  if (!is_transpose(task.kind)) {
    return parallel_for(total, cost, [&](std::int64_t first, std::int64_t last) { run({first, last}); });
  }

  fill_with_zeros(static_cast<T*>(task.result), task.windows.inputs() * task.channels);
  const Bands bands(task.windows, length);
  for (int round = 0; round < bands.rounds(); ++round) {
    parallel_for(bands.count(round), bands.length() * cost, [&](std::int64_t first, std::int64_t last) {
      for (std::int64_t band = first; band < last; ++band) run(bands.band(round, band));
    });
  }
}

}  // namespace

void pooling(const PoolingTask& task) { (task.dtype == float32 ? pool<float> : pool<double>)(task); }

}  // namespace tapegrad::cpu
