// Pooling: cuts each line of windows into runs that have the same taps inside the input, and spreads lines over
// threads.
#include "device/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/pool.hpp"
#include "cpu/drivers.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/windows.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::Pooling;
using kernel::PoolingTask;
using kernel::WindowAxis;

// The taps of a window that are not padding.
Range taps_inside(const WindowAxis& axis, std::int64_t window) {
  const std::int64_t start = axis.place(window, 0);
  return {start < 0 ? divide_up(-start, axis.dilation) : 0,
          std::min(axis.size, divide_up(axis.input - start, axis.dilation))};
}

// Whether every pixel is under exactly one window.
bool is_tiled(const WindowAxis& axis) {
  return axis.stride == axis.size && axis.dilation == 1 && axis.output * axis.size - axis.before >= axis.input;
}

// A choice is the index of a window's maximum among its taps that are not padding. Only higher derivatives and forward
// mode use choices.
template <class T>
void run_with_choices(const WindowRun& run, Pooling kind, std::int32_t* choices) {
  const T* source = static_cast<const T*>(run.source);
  T* result = static_cast<T*>(run.result);
  for (std::int64_t i = 0; i < run.count; ++i) {
    for (std::int64_t channel = 0; channel < run.channels; ++channel) {
      const std::int64_t out = run.output + i * run.channels + channel;
      const auto in = [&](std::int32_t tap) { return run.pixel + i * run.step + channel + run.taps[tap]; };
      std::int32_t& choice = choices[out];
      if (kind == Pooling::pick) {
        result[out] = source[in(choice)];
      } else if (kind == Pooling::pick_transpose) {
        result[in(choice)] += source[out];
      } else {
        choice = 0;
        for (std::int32_t tap = 1; tap < run.tap_count && !std::isnan(source[in(choice)]); ++tap) {
          if (!(source[in(tap)] <= source[in(choice)])) choice = tap;
        }
      }
    }
  }
}

class Pooler {
 public:
  explicit Pooler(const PoolingTask& task)
      : task_(task),
        kernel_(kernels().pooling[static_cast<std::size_t>(task.kind)][detail::index_of(task.dtype)]),
        adds_(task.kind == Pooling::pick_transpose || !std::ranges::all_of(task.windows.axes, is_tiled)) {}

  void run() const {
    const kernel::Windows& windows = task_.windows;
    if (!is_transpose(task_.kind) || !adds_)
      return spread(windows.outputs(), 1,
                    [](std::int64_t first, std::int64_t last, auto&& visit) { visit(Range{first, last}); });
    fill_with_zeros(static_cast<std::byte*>(task_.result),
                    windows.inputs() * task_.channels * std::int64_t(item_size(task_.dtype)));
    const Bands bands(windows, windows.axes[2].output);
    for (int round = 0; round < bands.rounds(); ++round) {
      spread(bands.count(round), bands.length(), [&](std::int64_t first, std::int64_t last, auto&& visit) {
        for (std::int64_t band = first; band < last; ++band) visit(bands.band(round, band));
      });
    }
  }

 private:
  // `each_range(first, last, visit)` gives the windows of some of the items, each of which has about `length`.
  void spread(std::int64_t items, std::int64_t length, const auto& each_range) const {
    std::int64_t most_taps = 1;
    for (const WindowAxis& axis : task_.windows.axes) most_taps *= std::min(axis.size, axis.input);
    const int parts = threads_for(items, length * most_taps * (task_.channels + 4));
    const std::int64_t apart = most_taps + 16;  // keeps the threads' lists on different cache lines
    detail::pool::Vector<std::int64_t> taps(static_cast<std::size_t>(apart * parts));
    for_each_part(parts, items, [&](int part, std::int64_t first, std::int64_t last) {
      each_range(first, last, [&](Range windows) { pool_windows(windows, taps.data() + apart * part); });
    });
  }

  void pool_windows(Range windows, std::int64_t* taps) const {
    const auto& [depth, height, width] = task_.windows.axes;
    const std::int64_t channels = task_.channels;
    // From here on, a window reaches past the end of its line.
    const std::int64_t room = width.input + width.before - (width.size - 1) * width.dilation;
    const std::int64_t first_cut = room > 0 ? divide_up(room, width.stride) : 0;
    for (std::int64_t window = windows.first, count = 0; window < windows.last; window += count) {
      const std::int64_t x = window % width.output;
      const std::int64_t y = window / width.output % height.output;
      const std::int64_t plane = window / width.output / height.output;
      const bool whole = width.place(x, 0) >= 0 && x < first_cut;
      count = whole ? std::min(std::min(first_cut, width.output) - x, windows.last - window) : 1;

      const std::int64_t z = plane % depth.output;
      const Range along_z = taps_inside(depth, z), along_y = taps_inside(height, y), along_x = taps_inside(width, x);
      std::int64_t tap_count = 0;
      for (std::int64_t i = along_z.first; i < along_z.last; ++i) {
        for (std::int64_t j = along_y.first; j < along_y.last; ++j) {
          const std::int64_t line = (depth.place(z, i) * height.input + height.place(y, j)) * width.input;
          for (std::int64_t k = along_x.first; k < along_x.last; ++k)
            taps[tap_count++] = (line + width.place(x, k)) * channels;
        }
      }
      pool_run({.source = task_.source,
                .pooled = task_.pooled,
                .result = task_.result,
                .channels = channels,
                .count = count,
                .pixel = plane / depth.output * depth.input * height.input * width.input * channels,
                .step = count > 1 ? width.stride * channels : 0,
                .output = window * channels,
                .taps = taps,
                .tap_count = tap_count,
                .adds = adds_});
    }
  }

  void pool_run(const WindowRun& run) const {
    if (kernel_) return kernel_(run);
    (task_.dtype == float32 ? run_with_choices<float> : run_with_choices<double>)(run, task_.kind, task_.choices);
  }

  const PoolingTask& task_;
  void (*kernel_)(const WindowRun&);
  bool adds_;
};

}  // namespace

void pooling(const PoolingTask& task) { Pooler(task).run(); }

}  // namespace tapegrad::cpu
