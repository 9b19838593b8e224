// Convolutions computed directly from their definition. Neighbouring threads take neighbouring channels, and padding
// counts as zeros.
#include <algorithm>
#include <cmath>

#include "cuda/convolution.hpp"
#include "cuda/grid.cuh"

namespace tapegrad::cuda {
namespace {

using kernel::Convolution;
using kernel::ConvolutionPass;
using kernel::WindowAxis;

// The sum for each weight is cut into parts until there are about this many threads, or the parts are this short.
constexpr std::int64_t enough_threads = 1 << 18;
constexpr std::int64_t shortest_part = 64;
constexpr std::int64_t most_parts = 1024;

/// A place in a contiguous `[outer, depth, height, width]`.
struct Pixel {
  std::int64_t outer, z, y, x;
};

__device__ Pixel pixel_at(std::int64_t index, std::int64_t depth, std::int64_t height, std::int64_t width) {
  const std::int64_t row = index / width;
  const std::int64_t plane = row / height;
  return {plane / depth, plane % depth, row % height, index % width};
}

__device__ bool is_within(std::int64_t index, std::int64_t length) { return index >= 0 && index < length; }

// The pixel of the input that a tap of a window reads, or -1 for padding.
__device__ std::int64_t input_pixel(const Convolution& sizes, const Pixel& window, const Pixel& tap) {
  const auto& [d, h, w] = sizes.windows.axes;
  const std::int64_t z = window.z * d.stride - d.before + tap.z * d.dilation;
  const std::int64_t y = window.y * h.stride - h.before + tap.y * h.dilation;
  const std::int64_t x = window.x * w.stride - w.before + tap.x * w.dilation;
  if (!is_within(z, d.input) || !is_within(y, h.input) || !is_within(x, w.input)) return -1;
  return ((window.outer * d.input + z) * h.input + y) * w.input + x;
}

// The window whose `tap` reads `place`, or -1.
__device__ std::int64_t window_reading(const WindowAxis& axis, std::int64_t place, std::int64_t tap) {
  const std::int64_t start = place + axis.before - tap * axis.dilation;
  return start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.output ? start / axis.stride : -1;
}

// Moves to the next place in row-major order, with no division.
__device__ void advance(Pixel& pixel, std::int64_t depth, std::int64_t height, std::int64_t width) {
  if (++pixel.x < width) return;
  pixel.x = 0;
  if (++pixel.y < height) return;
  pixel.y = 0;
  if (++pixel.z < depth) return;
  pixel.z = 0;
  ++pixel.outer;
}

template <class T>
__global__ void forward_kernel(Convolution sizes, const T* input, const T* weights, T* output, std::int64_t items) {
  const auto& [d, h, w] = sizes.windows.axes;
  const std::int64_t group_in = sizes.in / sizes.groups;
  for (std::int64_t item = first_item(); item < items; item += item_step()) {
    const std::int64_t channel = item % sizes.out;
    const std::int64_t first_in = channel / (sizes.out / sizes.groups) * group_in;
    const Pixel window = pixel_at(item / sizes.out, d.output, h.output, w.output);
    std::int64_t weight = channel;
    T sum = 0;
    for (Pixel tap{}; tap.outer == 0; advance(tap, d.size, h.size, w.size)) {
      const std::int64_t pixel = input_pixel(sizes, window, tap);
      for (std::int64_t i = 0; i < group_in; ++i, weight += sizes.out) {
        sum = std::fma(pixel < 0 ? T{0} : input[pixel * sizes.in + first_in + i], weights[weight], sum);
      }
    }
    output[item] = sum;
  }
}

template <class T>
__global__ void by_input_kernel(Convolution sizes, const T* output, const T* weights, T* input, std::int64_t items) {
  const auto& [d, h, w] = sizes.windows.axes;
  const std::int64_t group_in = sizes.in / sizes.groups;
  const std::int64_t group_out = sizes.out / sizes.groups;
  for (std::int64_t item = first_item(); item < items; item += item_step()) {
    const std::int64_t channel = item % sizes.in;
    const std::int64_t first_out = channel / group_in * group_out;
    const Pixel place = pixel_at(item / sizes.in, d.input, h.input, w.input);
    std::int64_t weight = channel % group_in * sizes.out + first_out;
    T sum = 0;
    for (Pixel tap{}; tap.outer == 0; advance(tap, d.size, h.size, w.size), weight += group_in * sizes.out) {
      const std::int64_t z = window_reading(d, place.z, tap.z);
      const std::int64_t y = window_reading(h, place.y, tap.y);
      const std::int64_t x = window_reading(w, place.x, tap.x);
      if (z < 0 || y < 0 || x < 0) continue;
      const T* values = output + (((place.outer * d.output + z) * h.output + y) * w.output + x) * sizes.out + first_out;
      for (std::int64_t i = 0; i < group_out; ++i) sum = std::fma(values[i], weights[weight + i], sum);
    }
    input[item] = sum;
  }
}

// Row y of the grid sums over its own `part_length` of the `windows`, into row y of `sums`. Such sums are long,
// and would drift in float32.
template <class T>
__global__ void by_kernel_kernel(Convolution sizes, const T* input, const T* output, T* sums, std::int64_t items,
                                 std::int64_t windows, std::int64_t part_length) {
  const auto& [d, h, w] = sizes.windows.axes;
  const std::int64_t group_in = sizes.in / sizes.groups;
  const std::int64_t first = blockIdx.y * part_length;
  const std::int64_t last = first + part_length < windows ? first + part_length : windows;
  for (std::int64_t item = first_item(); item < items; item += item_step()) {
    const std::int64_t out = item % sizes.out;
    const std::int64_t row = item / sizes.out;
    const std::int64_t in = out / (sizes.out / sizes.groups) * group_in + row % group_in;
    const Pixel tap = pixel_at(row / group_in, d.size, h.size, w.size);
    Pixel window = pixel_at(first, d.output, h.output, w.output);
    double sum = 0;
    for (std::int64_t index = first; index < last; ++index, advance(window, d.output, h.output, w.output)) {
      const std::int64_t pixel = input_pixel(sizes, window, tap);
      sum += (pixel < 0 ? T{0} : input[pixel * sizes.in + in]) * output[index * sizes.out + out];
    }
    sums[blockIdx.y * items + item] = static_cast<T>(sum);
  }
}

template <class T>
__global__ void add_parts_kernel(const T* sums, T* totals, std::int64_t items, std::int64_t parts) {
  for (std::int64_t item = first_item(); item < items; item += item_step()) {
    double total = 0;
    for (std::int64_t part = 0; part < parts; ++part) total += sums[part * items + item];
    totals[item] = static_cast<T>(total);
  }
}

template <class T>
__global__ void frame_kernel(Framing framing, const void* images, void* frames, std::int64_t items) {
  const auto& [batch, channels, from, to, shift] = framing;
  for (std::int64_t item = first_item(); item < items; item += item_step()) {
    const Pixel place = pixel_at(item / channels, to[0], to[1], to[2]);
    const std::int64_t z = place.z - shift[0], y = place.y - shift[1], x = place.x - shift[2];
    T value = 0;
    if (is_within(z, from[0]) && is_within(y, from[1]) && is_within(x, from[2])) {
      const std::int64_t pixel = ((place.outer * from[0] + z) * from[1] + y) * from[2] + x;
      value = static_cast<const T*>(images)[pixel * channels + item % channels];
    }
    static_cast<T*>(frames)[item] = value;
  }
}

template <class T>
void sum_by_kernel(const Convolution& sizes, const T* input, const T* output, T* weights) {
  const std::int64_t items = sizes.windows.taps() * (sizes.in / sizes.groups) * sizes.out;
  const std::int64_t windows = sizes.windows.outputs();
  const std::int64_t wanted = std::clamp<std::int64_t>(enough_threads / items, 1, most_parts);
  const std::int64_t part_length = std::max(shortest_part, (windows + wanted - 1) / wanted);
  const std::int64_t parts = (windows + part_length - 1) / part_length;
  const dim3 grid(blocks_for(items), static_cast<unsigned>(parts));
  if (parts == 1)
    return launch(by_kernel_kernel<T>, grid, block_size, sizes, input, output, weights, items, windows, part_length);
  const Scratch sums(static_cast<std::size_t>(parts * items) * sizeof(T));
  launch(by_kernel_kernel<T>, grid, block_size, sizes, input, output, sums.data<T>(), items, windows, part_length);
  launch(add_parts_kernel<T>, grid.x, block_size, sums.data<T>(), weights, items, parts);
}

template <class T>
void convolve(const kernel::ConvolutionTask& task) {
  const Convolution& sizes = task.sizes;
  const auto* first = static_cast<const T*>(task.first);
  const auto* second = static_cast<const T*>(task.second);
  auto* result = static_cast<T*>(task.result);
  if (task.pass == ConvolutionPass::by_kernel) return sum_by_kernel(sizes, first, second, result);
  const bool forward = task.pass == ConvolutionPass::forward;
  const std::int64_t items = forward ? sizes.windows.outputs() * sizes.out : sizes.windows.inputs() * sizes.in;
  launch(forward ? forward_kernel<T> : by_input_kernel<T>, blocks_for(items), block_size, sizes, first, second, result,
         items);
}

}  // namespace

void convolve_directly(const kernel::ConvolutionTask& task) {
  task.dtype == float32 ? convolve<float>(task) : convolve<double>(task);
}

void frame(DType dtype, const Framing& framing, const void* images, void* frames) {
  const std::int64_t items = framing.batch * framing.to[0] * framing.to[1] * framing.to[2] * framing.channels;
  launch(dtype == float32 ? frame_kernel<float> : frame_kernel<double>, blocks_for(items), block_size, framing, images,
         frames, items);
}

}  // namespace tapegrad::cuda
