// The types in which kernels hold elements, chosen so that dtypes share kernels.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/dtypes.hpp"

namespace tapegrad::cuda {

/// Booleans are computed on as the bytes 0 and 1.
template <class T>
using Computed = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// The type that stands for `T` in a kernel that only moves elements.
template <class T>
using Bits =
    std::conditional_t<sizeof(T) == 1, std::uint8_t, std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>>;

}  // namespace tapegrad::cuda
