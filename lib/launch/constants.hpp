// Small values that the host gives a GPU again and again, such as numbers and shapes. Each is uploaded once, and keeps
// a copy on the host, so that reading it waits for nothing.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// The most elements that a constant has.
inline constexpr std::int64_t largest_constant = 32;

/// The elements of `host` on `gpu`, which nothing may overwrite. Beyond `largest_constant`, it is a plain upload.
Tensor constant_on(std::string_view op, const Tensor& host, Device gpu);

/// The elements of `x` on the host, for reading only, if it is a constant or a view of one. Otherwise undefined.
Tensor known_on_host(const Tensor& x);

/// Lets go of the constants that no tensor uses.
void forget_constants();

}  // namespace tapegrad::kernel
