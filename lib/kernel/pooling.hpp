#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "kernel/windows.hpp"

namespace tapegrad::kernel {

enum class Pooling : std::uint8_t {
  max,
  average,
  average_transpose,
  pick,            // the element at the chosen tap of each window
  pick_transpose,  // each value added to the chosen tap of its window
};

/// Whether it goes from a value for each window back to the pixels under the windows.
constexpr bool is_transpose(Pooling kind) {
  return kind == Pooling::average_transpose || kind == Pooling::pick_transpose;
}

/// Pools contiguous floating tensors. Every window has a tap that is not padding.
struct PoolingTask {
  Pooling kind;
  DType dtype;
  Windows windows;
  std::int64_t channels;
  const void* source;
  void* result;
  /// A tap for each window and channel. Picks read them, and `max`, unless it is null, writes those of its results.
  std::int32_t* choices;
};

/// Pools `x`. The two picks need `choices`.
Tensor pool(std::string_view op, Pooling kind, const Windows& windows, const Tensor& x, const Tensor& choices = {});

/// The choices that pick the first largest element, or the first NaN, of each window.
Tensor choose_maxima(std::string_view op, const Windows& windows, const Tensor& x);

}  // namespace tapegrad::kernel
