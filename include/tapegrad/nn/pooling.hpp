// Layers with no weights that make `x[batch, spatial..., channels]` smaller or flat.
#pragma once

#include <tapegrad/nn/module.hpp>
#include <tapegrad/ops/pooling.hpp>

namespace tapegrad {
namespace detail {

class TAPEGRAD_API PoolingLayer {
 public:
  Tensor operator()(const Tensor& x, nn::Mode mode = nn::inference) const;
  void members(nn::Members& /*visit*/) {}

 protected:
  using Pool = Tensor (*)(const Tensor& x, const PerAxis& window, const PoolingOptions& options);

  PoolingLayer(const char* name, Pool pool, int rank, const PerAxis& window, const PoolingOptions& options);

 private:
  const char* name_;
  Pool pool_;
  PerAxis window_;
  PoolingOptions options_;
};

}  // namespace detail

namespace nn {

/// `max_pool1d` of `x[batch, width, channels]`.
struct MaxPool1D : Module<MaxPool1D>, detail::PoolingLayer {
  explicit MaxPool1D(const PerAxis& window, const PoolingOptions& options = {})
      : PoolingLayer("MaxPool1D", max_pool1d, 1, window, options) {}
};

/// `max_pool2d` of `x[batch, height, width, channels]`.
struct MaxPool2D : Module<MaxPool2D>, detail::PoolingLayer {
  explicit MaxPool2D(const PerAxis& window, const PoolingOptions& options = {})
      : PoolingLayer("MaxPool2D", max_pool2d, 2, window, options) {}
};

/// `avg_pool1d` of `x[batch, width, channels]`.
struct AvgPool1D : Module<AvgPool1D>, detail::PoolingLayer {
  explicit AvgPool1D(const PerAxis& window, const PoolingOptions& options = {})
      : PoolingLayer("AvgPool1D", avg_pool1d, 1, window, options) {}
};

/// `avg_pool2d` of `x[batch, height, width, channels]`.
struct AvgPool2D : Module<AvgPool2D>, detail::PoolingLayer {
  explicit AvgPool2D(const PerAxis& window, const PoolingOptions& options = {})
      : PoolingLayer("AvgPool2D", avg_pool2d, 2, window, options) {}
};

/// The `max` over one or more spatial axes, giving `[batch, channels]`.
struct TAPEGRAD_API GlobalMaxPool : Module<GlobalMaxPool> {
  Tensor operator()(const Tensor& x, Mode mode = inference) const;
  void members(Members& /*visit*/) {}
};

/// The `mean` over one or more spatial axes, giving `[batch, channels]`.
struct TAPEGRAD_API GlobalAvgPool : Module<GlobalAvgPool> {
  Tensor operator()(const Tensor& x, Mode mode = inference) const;
  void members(Members& /*visit*/) {}
};

/// Makes one row of each example in `x[batch, ...]`, of any dtype.
struct TAPEGRAD_API Flatten : Module<Flatten> {
  Tensor operator()(const Tensor& x, Mode mode = inference) const;
  void members(Members& /*visit*/) {}
};

}  // namespace nn
}  // namespace tapegrad
