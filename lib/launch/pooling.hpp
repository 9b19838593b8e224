#pragma once

#include <string_view>

#include <tapegrad/core/tensor.hpp>

#include "device/pooling.hpp"

namespace tapegrad::kernel {

/// Pools `x`. The `guide` is the choices of the two picks, or the input that `max_backward` goes back to.
Tensor pool(std::string_view op, Pooling kind, const Windows& windows, const Tensor& x, const Tensor& guide = {});

/// The choices that pick the first largest element, or the first NaN, of each window.
Tensor choose_maxima(std::string_view op, const Windows& windows, const Tensor& x);

}  // namespace tapegrad::kernel
