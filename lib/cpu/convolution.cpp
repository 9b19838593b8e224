// Convolutions. A method does the arithmetic for one panel of windows, and the three passes at the end of the file
// spread panels over threads. Panels depend on the sizes alone, so results do not depend on the number of threads.
//
// Each result is the sum of its own products. Winograd's method would save multiplications, but it mixes neighbouring
// pixels, so that a bright one drowns the others and an infinite one gives NaN.
#include "device/convolution.hpp"

#include <algorithm>
#include <functional>
#include <span>

#include "core/pool.hpp"
#include "cpu/drivers.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/windows.hpp"
#include "device/formulas/arithmetic.hpp"
#include "device/tasks.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::Convolution;
using kernel::ConvolutionPass;
using kernel::ConvolutionTask;
using kernel::Product;

// Work is cut into about this many items where it can be, to leave some for every thread.
constexpr std::int64_t enough_items = 32;

// Copies the patch under each window to a row of a matrix that stays in the cache, and multiplies matrices. A patch
// that is too long for that is taken a few taps at a time.
template <class T>
class ByPatches {
 public:
  ByPatches(const Convolution& sizes, ConvolutionPass pass)
      : sizes_(sizes),
        taps_(sizes.windows.taps()),
        in_(sizes.in / sizes.groups),
        out_(sizes.out / sizes.groups),
        taps_at_once_(divide_up(taps_, divide_up(taps_, std::max<std::int64_t>(longest_row / in_, 1)))),
        row_stride_(spread_over_cache(taps_at_once_ * in_)),
        panel_length_(std::clamp<std::int64_t>(panel_elements / row_stride_ / 12 * 12, 48, 768)),
        columns_at_once_(sizes.windows.outputs() / panel_length_ * sizes.groups < enough_items / 4 ? 128 : out_),
        shares_(pass == ConvolutionPass::forward     ? divide_up(out_, columns_at_once_)
                : pass == ConvolutionPass::by_kernel ? divide_up(taps_, taps_at_once_)
                                                     : 1) {}

  std::int64_t panel_length() const { return panel_length_; }
  /// How many windows may be added into one sum of the weights' gradient before its rounding error grows too large.
  std::int64_t longest_stretch() const { return 32 * panel_length_; }
  /// The work on a panel is split into this many shares, which write to different elements.
  std::int64_t shares() const { return sizes_.groups * shares_; }
  std::int64_t cost_per_window() const { return taps_ * in_ * (out_ / 6 + 1) / shares_; }
  std::size_t scratch_bytes() const {
    const std::int64_t elements = std::min(panel_length_, sizes_.windows.outputs()) * row_stride_;
    return gemm_scratch_bytes + static_cast<std::size_t>(divide_up(elements, 16) * 16) * sizeof(T);
  }

  void forward(const T* x, const T* weights, T* y, Range panel, std::int64_t share, std::byte* scratch) const {
    const std::int64_t group = share / shares_;
    const Range columns = piece_of(out_, columns_at_once_, share % shares_);
    const std::int64_t column = group * out_ + columns.first;
    for_each_piece({0, taps_}, taps_at_once_, [&](Range taps) {
      const std::int64_t depth = taps.size() * in_;
      gemm_({.m = panel.size(),
             .n = columns.size(),
             .k = depth,
             .a = copy_patches(patches_in(scratch), x + group * in_, panel, taps),
             .b = {weights + taps.first * in_ * sizes_.out + column, sizes_.out, 1},
             .c = y + panel.first * sizes_.out + column,
             .c_stride = sizes_.out,
             .accumulate = taps.first > 0},
            scratch);
    });
  }

  void add_by_input(const T* y, const T* weights, T* x, Range panel, std::int64_t group, std::byte* scratch) const {
    for_each_piece({0, taps_}, taps_at_once_, [&](Range taps) {
      const std::int64_t depth = taps.size() * in_;
      const T* pixels = y + panel.first * sizes_.out + group * out_;
      const T* filters = weights + taps.first * in_ * sizes_.out + group * out_;
      // The patches lie as `copy_patches` lays them.
      const auto multiply = [&](const T* a, std::int64_t m, const T* b, std::int64_t n, std::int64_t c_stride) {
        gemm_({m, n, out_, {a, sizes_.out, 1}, {b, 1, sizes_.out}, patches_in(scratch), c_stride}, scratch);
      };
      has_many_channels() ? multiply(pixels, panel.size(), filters, depth, row_stride_)
                          : multiply(filters, depth, pixels, panel.size(), panel.size());
      add_patches(patches_in(scratch), x + group * in_, panel, taps);
    });
  }

  void add_by_kernel(const T* x, const T* y, T* weights, Range panel, std::int64_t share, std::byte* scratch) const {
    const std::int64_t group = share / shares_;
    const Range taps = piece_of(taps_, taps_at_once_, share % shares_);
    const std::int64_t depth = taps.size() * in_;
    const kernel::Matrix patches = copy_patches(patches_in(scratch), x + group * in_, panel, taps);
    gemm_({.m = depth,
           .n = out_,
           .k = panel.size(),
           .a = {patches.data, patches.column_stride, patches.row_stride},
           .b = {y + panel.first * sizes_.out + group * out_, sizes_.out, 1},
           .c = weights + taps.first * in_ * sizes_.out + group * out_,
           .c_stride = sizes_.out,
           .accumulate = true},
          scratch);
  }

 private:
  static constexpr std::int64_t longest_row = 2048 / sizeof(T);
  static constexpr std::int64_t panel_elements = (224 << 10) / sizeof(T);

  // Pads the rows, since rows that are a large power of two apart would compete for a few cache sets.
  static std::int64_t spread_over_cache(std::int64_t length) { return length % 64 == 0 ? length + 16 : length; }

  // The few channels of a network's first layer are not worth a call to a kernel.
  bool has_many_channels() const { return in_ > 4; }
  bool joins_taps() const { return has_many_channels() && sizes_.groups == 1; }

  static T* patches_in(std::byte* scratch) { return reinterpret_cast<T*>(scratch + gemm_scratch_bytes); }

  // Copies the patches into a matrix with a row for each window (im2col). With few channels it is stored transposed, so
  // that the copies are of longer runs.
  kernel::Matrix copy_patches(T* patches, const T* x, Range panel, Range taps) const {
    const std::int64_t window_stride = has_many_channels() ? row_stride_ : 1;
    const std::int64_t channel_stride = has_many_channels() ? 1 : panel.size();
    const auto corner = [&](Run run) {
      return patches + (run.window - panel.first) * window_stride + (run.tap - taps.first) * in_ * channel_stride;
    };
    const auto copy = [&](Run run, const T* from, std::int64_t step, std::int64_t channel_step) {
      copy_(has_many_channels()
                ? Tile{corner(run), from, run.count, run.taps * in_, window_stride, 1, step, channel_step}
                : Tile{corner(run), from, in_, run.count, channel_stride, 1, channel_step, step});
    };
    const auto inside = [&](Run run) { copy(run, x + run.pixel * sizes_.in, run.step * sizes_.in, 1); };
    const auto outside = [&](Run run) {
      static constexpr T zero = 0;
      if (run.count * in_ == 1) return void(*corner(run) = zero);
      copy(run, &zero, 0, 0);
    };
    for_each_run(sizes_.windows, panel, taps, joins_taps(), inside, outside);
    return {patches, window_stride, channel_stride};
  }

  void add_patches(const T* patches, T* x, Range panel, Range taps) const {
    const auto add = [&](Run run) {
      const std::int64_t window = run.window - panel.first, column = (run.tap - taps.first) * in_;
      const std::int64_t step = run.step * sizes_.in;
      T* const to = x + run.pixel * sizes_.in;
      if (has_many_channels()) {
        const T* from = patches + window * row_stride_ + column;
        for (std::int64_t i = 0; i < run.count; ++i) {
          add_(to + i * step, to + i * step, from + i * row_stride_, nullptr, run.taps * in_, 0);
        }
        return;
      }
      for (std::int64_t channel = 0; channel < in_; ++channel) {
        const T* from = patches + (column + channel) * panel.size() + window;
        if (step == 1) return add_(to, to, from, nullptr, run.count, 0);
        for (std::int64_t i = 0; i < run.count; ++i) to[i * step + channel] += from[i];
      }
    };
    for_each_run(sizes_.windows, panel, taps, joins_taps(), add, [](Run) {});
  }

  const Convolution& sizes_;
  std::int64_t taps_;
  std::int64_t in_, out_;  // of one group
  std::int64_t taps_at_once_, row_stride_, panel_length_, columns_at_once_;
  std::int64_t shares_;  // of one group
  void (*gemm_)(const Product&, void*) = kernels().gemm[detail::index_of(dtype_of<T>)];
  void (*copy_)(const Tile&) = kernels().copy[detail::index_of(dtype_of<T>)][detail::index_of(dtype_of<T>)];
  kernel::FlatKernel add_ = kernels().map[kernel::function_of<kernel::Add>.index][detail::index_of(dtype_of<T>)];
};

// With one input channel to a group and few outputs, the matrices would be thin. Vectors run across the groups instead.
template <class T>
class Depthwise {
 public:
  explicit Depthwise(const Convolution& sizes) : sizes_(sizes) {}

  std::int64_t panel_length() const { return std::max<std::int64_t>(4096 / sizes_.out, 16); }
  std::int64_t longest_stretch() const { return 256; }
  std::int64_t shares() const { return 1; }
  std::int64_t cost_per_window() const { return sizes_.windows.taps() * sizes_.out; }
  std::size_t scratch_bytes() const { return 0; }

  void forward(const T* x, const T* weights, T* y, Range panel, std::int64_t /*share*/, std::byte* /*scratch*/) const {
    std::fill(y + panel.first * sizes_.out, y + panel.last * sizes_.out, T(0));
    for_each_term(x, weights, y, panel, [](T input, T weight, T& output) { output += input * weight; });
  }

  void add_by_input(const T* y, const T* weights, T* x, Range panel, std::int64_t /*share*/,
                    std::byte* /*scratch*/) const {
    for_each_term(x, weights, y, panel, [](T& input, T weight, T output) { input += output * weight; });
  }

  void add_by_kernel(const T* x, const T* y, T* weights, Range panel, std::int64_t /*share*/,
                     std::byte* /*scratch*/) const {
    for_each_term(x, weights, y, panel, [](T input, T& weight, T output) { weight += input * output; });
  }

 private:
  void for_each_term(auto* x, auto* weights, auto* y, Range panel, auto term) const {
    const std::int64_t multiplier = sizes_.out / sizes_.in;
    const auto visit = [&](std::int64_t window, std::int64_t tap, std::int64_t pixel) {
      auto* input = x + pixel * sizes_.in;
      auto* weight = weights + tap * sizes_.out;
      auto* output = y + window * sizes_.out;
      if (multiplier == 1) {
        return for_each_channel(sizes_.in, [=](std::int64_t c) { term(input[c], weight[c], output[c]); });
      }
      for (std::int64_t c = 0; c < sizes_.in; ++c) {
        for (std::int64_t k = c * multiplier; k < (c + 1) * multiplier; ++k) term(input[c], weight[k], output[k]);
      }
    };
    for_each_tap(sizes_.windows, panel, {0, sizes_.windows.taps()}, visit);
  }

  const Convolution& sizes_;
};

// Calls `body(stretch, share, scratch)` for each share of `stretches` sets of about `length` windows.
void for_each_share(const auto& method, std::int64_t stretches, std::int64_t length, const auto& body) {
  const std::int64_t shares = method.shares();
  const std::size_t bytes = method.scratch_bytes();
  const int parts = threads_for(stretches * shares, length * method.cost_per_window());
  const detail::pool::Scratch scratch(bytes * static_cast<std::size_t>(parts));
  for_each_part(parts, stretches * shares, [&](int part, std::int64_t first, std::int64_t last) {
    for (std::int64_t item = first; item < last; ++item) {
      body(item / shares, item % shares, scratch.data() + bytes * static_cast<std::size_t>(part));
    }
  });
}

template <class T>
void forward(const auto& method, const Convolution& sizes, const T* x, const T* weights, T* y) {
  const std::int64_t total = sizes.windows.outputs();
  const std::int64_t length = std::min(method.panel_length(), total);
  for_each_share(method, divide_up(total, length), length, [&](auto panel, auto share, std::byte* scratch) {
    method.forward(x, weights, y, piece_of(total, length, panel), share, scratch);
  });
}

template <class T>
void by_input(const auto& method, const Convolution& sizes, const T* y, const T* weights, T* x) {
  fill_with_zeros(x, sizes.windows.inputs() * sizes.in);
  const std::int64_t length = std::min(method.panel_length(), sizes.windows.outputs());
  const Bands bands(sizes.windows, length);
  for (int round = 0; round < bands.rounds(); ++round) {
    for_each_share(method, bands.count(round), bands.length(), [&](auto band, auto share, std::byte* scratch) {
      for_each_piece(bands.band(round, band), length,
                     [&](Range panel) { method.add_by_input(y, weights, x, panel, share, scratch); });
    });
  }
}

// Every window contributes to the gradient of every weight. So the windows are split into `stretches` ranges, each with
// a partial sum of its own, and the partial sums are then added up.
template <class T>
void sum_stretches(const auto& method, Range windows, std::int64_t stretches, const T* x, const T* y,
                   std::span<T> weights) {
  const std::int64_t size = std::ssize(weights);
  const detail::pool::Scratch memory(stretches > 1 ? static_cast<std::size_t>(stretches * size) * sizeof(T) : 0);
  T* const sums = stretches > 1 ? reinterpret_cast<T*>(memory.data()) : weights.data();
  fill_with_zeros(sums, stretches * size);
  for_each_share(method, stretches, windows.size() / stretches, [&](auto stretch, auto share, std::byte* scratch) {
    for_each_piece(even_part(windows, stretches, stretch), method.panel_length(),
                   [&](Range panel) { method.add_by_kernel(x, y, sums + stretch * size, panel, share, scratch); });
  });
  if (stretches > 1) reduce({kernel::Reduction::sum, dtype_of<T>, sums, weights.data(), 1, stretches, size});
}

// Stretches that would be too long are cut into rounds, whose sums are added up in float64.
template <class T>
void by_kernel(const auto& method, const Convolution& sizes, const T* x, const T* y, T* result) {
  constexpr std::int64_t fewest_windows = 512;  // enough to outweigh clearing and reading a partial sum
  constexpr std::int64_t most_elements = 8 << 20;
  const Range windows{0, sizes.windows.outputs()};
  const std::int64_t size = sizes.windows.taps() * (sizes.in / sizes.groups) * sizes.out;
  const std::span weights(result, static_cast<std::size_t>(size));
  const std::int64_t stretches = std::max<std::int64_t>(
      std::min({divide_up(enough_items, method.shares()), windows.size() / fewest_windows, most_elements / size}), 1);
  const std::int64_t rounds = divide_up(windows.size(), stretches * method.longest_stretch());
  if (rounds == 1) return sum_stretches(method, windows, stretches, x, y, weights);

  detail::pool::Vector<double> totals(weights.size());
  for (std::int64_t round = 0; round < rounds; ++round) {
    sum_stretches(method, even_part(windows, rounds, round), stretches, x, y, weights);
    std::ranges::transform(totals, weights, totals.begin(), std::plus<double>());
  }
  std::ranges::transform(totals, weights.begin(), [](double total) { return static_cast<T>(total); });
}

template <class T>
void run_pass(const auto& method, const ConvolutionTask& task) {
  const auto* first = static_cast<const T*>(task.first);
  const auto* second = static_cast<const T*>(task.second);
  auto* result = static_cast<T*>(task.result);
  if (task.pass == ConvolutionPass::forward) return forward(method, task.sizes, first, second, result);
  if (task.pass == ConvolutionPass::by_input) return by_input(method, task.sizes, first, second, result);
  by_kernel(method, task.sizes, first, second, result);
}

template <class T>
void convolve(const ConvolutionTask& task) {
  const auto& [windows, in, out, groups] = task.sizes;
  if (groups > 1 && groups == in && out < 8 * in) return run_pass<T>(Depthwise<T>(task.sizes), task);
  run_pass<T>(ByPatches<T>(task.sizes, task.pass), task);
}

}  // namespace

void convolution(const ConvolutionTask& task) { (task.dtype == float32 ? convolve<float> : convolve<double>)(task); }

}  // namespace tapegrad::cpu
