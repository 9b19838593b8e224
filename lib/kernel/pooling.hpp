#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "kernel/tasks.hpp"
#include "kernel/windows.hpp"

namespace tapegrad::kernel {

/// Whether it goes from a value for each window back to the pixels under the windows.
constexpr bool is_transpose(Pooling kind) {
  return kind == Pooling::max_chain || kind == Pooling::average_transpose || kind == Pooling::pick_transpose;
}

/// Pools contiguous floating tensors. Every window has a tap that is not padding.
struct PoolingTask {
  Pooling kind;
  DType dtype;
  Windows windows;
  std::int64_t channels;
  const void* source;
  void* result;
  std::int32_t* choices = nullptr;  // one for each window and channel, which `choose` writes and picks read
  const void* pooled = nullptr;     // what `max_chain` finds the maxima of
};

/// Pools `x`. The `guide` is the choices of the two picks, or the input that `max_chain` goes back to.
Tensor pool(std::string_view op, Pooling kind, const Windows& windows, const Tensor& x, const Tensor& guide = {});

/// The choices that pick the first largest element, or the first NaN, of each window.
Tensor choose_maxima(std::string_view op, const Windows& windows, const Tensor& x);

}  // namespace tapegrad::kernel
