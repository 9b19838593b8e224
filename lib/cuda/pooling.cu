// A thread computes each element of the result, with neighbouring threads on neighbouring channels. In a transpose it
// gathers from the windows over its pixel, so no two threads add to one element.
#include <algorithm>
#include <cmath>

#include "cuda/drivers.hpp"
#include "cuda/grid.cuh"
#include "device/formulas/arithmetic.hpp"
#include "device/pooling.hpp"

namespace tapegrad::cuda {
namespace {

using kernel::Pooling;
using kernel::PoolingTask;
using kernel::WindowAxis;

// Lengths along the three spatial axes.
struct Extent {
  std::int64_t depth, height, width;
};

// An element of `[batch, depth, height, width, channels]`.
struct Place {
  std::int64_t image, z, y, x, channel;
};

__device__ Place place_of(std::int64_t offset, Extent extent, std::int64_t channels) {
  const std::int64_t pixel = offset / channels;
  const std::int64_t line = pixel / extent.width;
  const std::int64_t plane = line / extent.height;
  return {plane / extent.depth, plane % extent.depth, line % extent.height, pixel % extent.width, offset % channels};
}

__device__ std::int64_t offset_of(Place at, Extent extent, std::int64_t channels) {
  return (((at.image * extent.depth + at.z) * extent.height + at.y) * extent.width + at.x) * channels + at.channel;
}

// How many multiples of `step` lie in [0, distance). Division is slow, and most steps are 1.
__device__ std::int64_t steps_within(std::int64_t distance, std::int64_t step) {
  return distance <= 0 ? 0 : step == 1 ? distance : (distance - 1) / step + 1;
}

// The taps of a window along one axis that are not padding.
struct Taps {
  __device__ Taps(const WindowAxis& axis, std::int64_t window) : dilation(axis.dilation) {
    const std::int64_t start = window * axis.stride - axis.before;
    const std::int64_t skipped = steps_within(-start, dilation);
    first = start + skipped * dilation;
    count = kernel::smaller(axis.size, steps_within(axis.input - start, dilation)) - skipped;
  }

  __device__ std::int64_t pixel(std::int64_t tap) const { return first + tap * dilation; }

  std::int64_t dilation, first, count;
};

// Calls `visit(window, tap, taps)` for each window along `axis` that reads `pixel` with one of its `taps` inside.
template <class Visit>
__device__ void for_each_window_over(const WindowAxis& axis, std::int64_t pixel, const Visit& visit) {
  const std::int64_t padded = pixel + axis.before;
  const std::int64_t first = steps_within(padded - (axis.size - 1) * axis.dilation, axis.stride);
  const std::int64_t end = kernel::smaller(steps_within(padded + 1, axis.stride), axis.output);
  for (std::int64_t window = first; window < end; ++window) {
    const Taps taps(axis, window);
    const std::int64_t tap = steps_within(pixel - taps.first, axis.dilation);
    if (taps.pixel(tap) == pixel) visit(window, tap, taps.count);
  }
}

// One channel of one window. Its taps are counted as choices are: in row-major order, without the padding.
template <class T>
class Window {
 public:
  __device__ Window(const PoolingTask& task, Extent inputs, Place at)
      : source_(static_cast<const T*>(task.source)),
        inputs_(inputs),
        channels_(task.channels),
        at_(at),
        z_(task.windows.axes[0], at.z),
        y_(task.windows.axes[1], at.y),
        x_(task.windows.axes[2], at.x) {}

  __device__ T pick(std::int64_t tap) const {
    return read(tap / x_.count / y_.count, tap / x_.count % y_.count, tap % x_.count);
  }

  __device__ T largest() const {
    T best = read(0, 0, 0);
    for_each([&](T value) { best = kernel::Maximum::of(best, value); });
    return best;
  }

  __device__ std::int32_t choose() const {
    T best = read(0, 0, 0);
    std::int32_t choice = 0, tap = 0;
    for_each([&](T value) {
      if (!std::isnan(best) && !(value <= best)) {
        best = value;
        choice = tap;
      }
      ++tap;
    });
    return choice;
  }

  __device__ T average() const {
    double total = 0;  // as a wide window's sum would drift in float32
    for_each([&](T value) { total += value; });
    return static_cast<T>(total) / static_cast<T>(z_.count * y_.count * x_.count);
  }

 private:
  __device__ T read(std::int64_t i, std::int64_t j, std::int64_t k) const {
    return source_[offset_of({at_.image, z_.pixel(i), y_.pixel(j), x_.pixel(k), at_.channel}, inputs_, channels_)];
  }

  template <class Visit>
  __device__ void for_each(const Visit& visit) const {
    for (std::int64_t i = 0; i < z_.count; ++i) {
      for (std::int64_t j = 0; j < y_.count; ++j) {
        for (std::int64_t k = 0; k < x_.count; ++k) visit(read(i, j, k));
      }
    }
  }

  const T* source_;
  Extent inputs_;
  std::int64_t channels_;
  Place at_;
  Taps z_, y_, x_;
};

template <class T>
__global__ void each_window(const __grid_constant__ PoolingTask task, Extent inputs, Extent outputs,
                            std::int64_t count) {
  auto* result = static_cast<T*>(task.result);
  for (std::int64_t item = first_item(); item < count; item += item_step()) {
    const Window<T> window(task, inputs, place_of(item, outputs, task.channels));
    if (task.kind == Pooling::max) result[item] = window.largest();
    if (task.kind == Pooling::average) result[item] = window.average();
    if (task.kind == Pooling::choose) task.choices[item] = window.choose();
    if (task.kind == Pooling::pick) result[item] = window.pick(task.choices[item]);
  }
}

// The transpose of an average or of a pick.
template <class T>
__global__ void each_pixel(const __grid_constant__ PoolingTask task, Extent inputs, Extent outputs,
                           std::int64_t count) {
  const auto* source = static_cast<const T*>(task.source);
  const auto& axes = task.windows.axes;
  for (std::int64_t item = first_item(); item < count; item += item_step()) {
    const Place at = place_of(item, inputs, task.channels);
    T total = 0;
    for_each_window_over(axes[0], at.z, [&](std::int64_t z, std::int64_t i, std::int64_t deep) {
      for_each_window_over(axes[1], at.y, [&](std::int64_t y, std::int64_t j, std::int64_t high) {
        for_each_window_over(axes[2], at.x, [&](std::int64_t x, std::int64_t k, std::int64_t wide) {
          const std::int64_t window = offset_of({at.image, z, y, x, at.channel}, outputs, task.channels);
          if (task.kind == Pooling::average_transpose) {
            total += source[window] / static_cast<T>(deep * high * wide);
          } else if (task.choices[window] == (i * high + j) * wide + k) {
            total += source[window];
          }
        });
      });
    });
    static_cast<T*>(task.result)[item] = total;
  }
}

template <class T>
void pool_as(const PoolingTask& task) {
  const auto& [depth, height, width] = task.windows.axes;
  const bool transpose = kernel::is_transpose(task.kind);
  const std::int64_t count = (transpose ? task.windows.inputs() : task.windows.outputs()) * task.channels;
  launch(transpose ? &each_pixel<T> : &each_window<T>, blocks_for(count), block_size, task,
         Extent{depth.input, height.input, width.input}, Extent{depth.output, height.output, width.output}, count);
}

// The maxima are located in a first pass. Otherwise each pixel would search every window that covers it.
void add_to_maxima(const PoolingTask& task) {
  const std::int64_t count = std::max<std::int64_t>(task.windows.outputs() * task.channels, 1);
  const Scratch scratch(static_cast<std::size_t>(count) * sizeof(std::int32_t));
  auto* choices = scratch.data<std::int32_t>();
  pooling({Pooling::choose, task.dtype, task.windows, task.channels, task.pooled, nullptr, choices});
  pooling({Pooling::pick_transpose, task.dtype, task.windows, task.channels, task.source, task.result, choices});
}

}  // namespace

void pooling(const PoolingTask& task) {
  if (task.kind == Pooling::max_backward) return add_to_maxima(task);
  if (task.dtype == float32) return pool_as<float>(task);
  pool_as<double>(task);
}

}  // namespace tapegrad::cuda
