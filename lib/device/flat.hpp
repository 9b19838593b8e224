// The short cut by which small contiguous host tensors skip loop plans and threads.
#pragma once

#include <array>
#include <cstdint>

#include "core/dtypes.hpp"
#include "device/formulas/functor.hpp"

namespace tapegrad::kernel {

/// Maps `count` consecutive elements. If bit i of `repeated` is set, input i is one element that stands for all.
using FlatKernel = void (*)(void* out, const void* a, const void* b, const void* c, std::int64_t count,
                            unsigned repeated);

/// By functor and dtype. An entry is null where the functor does not take the dtype.
using FlatKernels = std::array<std::array<FlatKernel, detail::dtype_count>, function_count>;

}  // namespace tapegrad::kernel
