// Reductions over windows of a floating `x[batch, spatial..., channels]`, one channel at a time.
#pragma once

#include <tapegrad/core/detail/named_only.hpp>
#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/window.hpp>

namespace tapegrad {

struct PoolingOptions {
  detail::NamedOnly named_only = {};
  /// The distance between windows, which is by default their size.
  PerAxis stride = {};
  /// Padding holds no values: a window reduces only the elements of `x` in it, and must have one.
  Padding padding = Padding::valid;
};

/// The largest element of each window, or NaN if it has one. The first such element gets the whole gradient.
TAPEGRAD_API Tensor max_pool1d(const Tensor& x, const PerAxis& window, const PoolingOptions& options = {});
TAPEGRAD_API Tensor max_pool2d(const Tensor& x, const PerAxis& window, const PoolingOptions& options = {});
TAPEGRAD_API Tensor max_pool3d(const Tensor& x, const PerAxis& window, const PoolingOptions& options = {});

/// The mean of the elements in each window, not counting padding.
TAPEGRAD_API Tensor avg_pool1d(const Tensor& x, const PerAxis& window, const PoolingOptions& options = {});
TAPEGRAD_API Tensor avg_pool2d(const Tensor& x, const PerAxis& window, const PoolingOptions& options = {});
TAPEGRAD_API Tensor avg_pool3d(const Tensor& x, const PerAxis& window, const PoolingOptions& options = {});

}  // namespace tapegrad
