// Walks over windows, for convolution and pooling. Windows are numbered as the output's pixels are, and the windows
// that are worked on together are a panel.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "cpu/parallel.hpp"
#include "device/windows.hpp"

namespace tapegrad::cpu {

struct Range {
  std::int64_t first, last;

  std::int64_t size() const { return last - first; }
};

/// The `index`th piece of [0, total), when that is cut into pieces of `length`.
inline Range piece_of(std::int64_t total, std::int64_t length, std::int64_t index) {
  return {index * length, std::min((index + 1) * length, total)};
}

/// The `index`th of `count` parts of `range` that are as even as can be.
inline Range even_part(Range range, std::int64_t count, std::int64_t index) {
  return {range.first + range.size() * index / count, range.first + range.size() * (index + 1) / count};
}

/// Calls `visit(piece)` for consecutive pieces of `range`, each of `length` but perhaps the last.
void for_each_piece(Range range, std::int64_t length, const auto& visit) {
  for (std::int64_t at = range.first; at < range.last; at += length)
    visit(Range{at, std::min(at + length, range.last)});
}

/// `count` consecutive windows, starting at `window`. Their tap `tap` reads the input pixels `pixel`, `pixel + step`
/// and so on. If `taps` is more than 1, each further tap reads the pixels right after those.
struct Run {
  std::int64_t window, count, tap, pixel, step;
  std::int64_t taps = 1;
};

/// Calls `inside(run)` for the taps of `panel` that read the input, and `outside(run)` for those that are padding. Each
/// window's taps are visited in order. With `join`, taps that read neighbouring pixels come in one run.
void for_each_run(const kernel::Windows& windows, Range panel, Range taps, bool join, const auto& inside,
                  const auto& outside) {
  const auto [depth, height, width] = windows.axes;
  const auto windows_within = [stride = width.stride](std::int64_t distance) {
    return distance <= 0 || stride == 1 ? distance : (distance - 1) / stride + 1;
  };
  for (std::int64_t line = panel.first / width.output; line * width.output < panel.last; ++line) {
    const std::int64_t origin = line * width.output;
    const std::int64_t start = std::max<std::int64_t>(panel.first - origin, 0);
    const std::int64_t stop = std::min(panel.last - origin, width.output);
    const std::int64_t plane = line / height.output;
    const std::int64_t image = plane / depth.output;
    for (std::int64_t tap_line = taps.first / width.size; tap_line * width.size < taps.last; ++tap_line) {
      const std::int64_t z = depth.place(plane % depth.output, tap_line / height.size);
      const std::int64_t y = height.place(line % height.output, tap_line % height.size);
      const bool line_inside = z >= 0 && z < depth.input && y >= 0 && y < height.input;
      const std::int64_t line_pixel = line_inside ? ((image * depth.input + z) * height.input + y) * width.input : 0;
      const std::int64_t line_tap = tap_line * width.size;
      const Range across{std::max(taps.first, line_tap), std::min(taps.last, line_tap + width.size)};
      const auto visit = [&](Range some, Range joined) {
        const std::int64_t x = width.place(0, joined.first - line_tap);
        const std::int64_t from = line_inside ? std::clamp(windows_within(-x), some.first, some.last) : some.last;
        const std::int64_t to = std::clamp(windows_within(width.input - x - (joined.size() - 1)), from, some.last);
        if (from < to) {
          inside(Run{origin + from, to - from, joined.first, line_pixel + x + from * width.stride, width.stride,
                     joined.size()});
        }
        return std::array{Range{some.first, from}, Range{to, some.last}};
      };
      const bool joins = join && width.dilation == 1 && line_inside;
      for (const Range rest : joins ? visit({start, stop}, across) : std::array{Range{start, stop}, Range{0, 0}}) {
        for (std::int64_t tap = across.first; tap < across.last && rest.size() > 0; ++tap) {
          for (const Range padding : visit(rest, {tap, tap + 1})) {
            if (padding.size() > 0) outside(Run{origin + padding.first, padding.size(), tap, 0, 0});
          }
        }
      }
    }
  }
}

/// Calls `visit(window, tap, pixel)` for the taps of `panel` that read the input, in order for each window.
void for_each_tap(const kernel::Windows& windows, Range panel, Range taps, const auto& visit) {
  const auto inside = [&](Run run) {
    for (std::int64_t i = 0; i < run.count; ++i) visit(run.window + i, run.tap, run.pixel + i * run.step);
  };
  for_each_run(windows, panel, taps, /*join=*/false, inside, [](Run) {});
}

/// Lets threads add to the pixels under their windows with no races, in an order that does not depend on the number of
/// threads. The windows are cut into bands so long that only neighbouring bands share a pixel. All even bands run
/// before the odd ones.
class Bands {
 public:
  /// Bands that are a whole number of panels.
  Bands(const kernel::Windows& windows, std::int64_t panel_length) : total_(windows.outputs()) {
    std::int64_t reach = 0;  // the largest difference between the numbers of two windows that overlap
    for (const kernel::WindowAxis& axis : windows.axes) {
      reach = reach * axis.output + std::min((axis.size - 1) * axis.dilation / axis.stride, axis.output - 1);
    }
    length_ = std::max<std::int64_t>(divide_up(reach, panel_length), 1) * panel_length;
    rounds_ = reach > 0 && length_ < total_ ? 2 : 1;
  }

  int rounds() const { return rounds_; }
  std::int64_t length() const { return length_; }
  std::int64_t count(int round) const { return divide_up(divide_up(total_, length_) - round, rounds_); }
  Range band(int round, std::int64_t index) const { return piece_of(total_, length_, index * rounds_ + round); }

 private:
  std::int64_t total_, length_;
  int rounds_;
};

template <class T>
void fill_with_zeros(T* data, std::int64_t count) {
  parallel_for(count, 1, [&](std::int64_t first, std::int64_t last) { std::fill(data + first, data + last, T(0)); });
}

/// Calls `visit(channel)`, whose calls must not depend on one another, in a loop that is vectorized.
void for_each_channel(std::int64_t channels, const auto visit) {
#pragma omp simd
  for (std::int64_t channel = 0; channel < channels; ++channel) visit(channel);
}

}  // namespace tapegrad::cpu
