// The short cut by which small contiguous host tensors skip loop plans and threads.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "core/dtypes.hpp"
#include "kernel/functor.hpp"

namespace tapegrad::kernel {

/// Maps `count` consecutive elements. If bit i of `repeated` is set, input i is one element that stands for all.
using FlatKernel = void (*)(void* out, const void* a, const void* b, const void* c, std::int64_t count,
                            unsigned repeated);

/// By functor and dtype. An entry is null where the functor does not take the dtype.
using FlatKernels = std::array<std::array<FlatKernel, detail::dtype_count>, function_count>;

/// The table for this processor, which lib/cpu chooses.
const FlatKernels& choose_flat_kernels();

/// That table, or null until `flat_kernel` has been called.
[[gnu::visibility("hidden")]] inline std::atomic<const FlatKernels*> known_flat_kernels = nullptr;

inline FlatKernel flat_kernel(const Function& function, DType dtype) {
  if (!known_flat_kernels.load(std::memory_order_acquire)) known_flat_kernels = &choose_flat_kernels();
  return (*known_flat_kernels.load(std::memory_order_acquire))[function.index][detail::index_of(dtype)];
}

}  // namespace tapegrad::kernel
