#include <tapegrad/nn/pooling.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/view.hpp>

#include "nn/layer.hpp"
#include "ops/window_plan.hpp"

namespace tapegrad {

detail::PoolingLayer::PoolingLayer(const char* name, Pool pool, int rank, const PerAxis& window,
                                   const PoolingOptions& options)
    : name_(name), pool_(pool), window_(window), options_(options) {
  checked_per_axis(name, "window", window, rank, 1);
  check_windows(name, rank, options.stride.values().empty() ? window : options.stride, options.padding, 1);
}

Tensor detail::PoolingLayer::operator()(const Tensor& x, nn::Mode /*mode*/) const {
  return in_name_of(name_, [&] { return pool_(x, window_, options_); });
}

namespace nn {
namespace {

Axes spatial_axes(const Tensor& x) {
  Axes axes;
  for (int axis = 1; axis + 1 < x.rank(); ++axis) axes.push_back(axis);
  return axes;
}

Tensor pool_globally(std::string_view layer, const Tensor& x, const auto& reduce) {
  detail::check_floating(layer, x);
  detail::check_layout(layer, x, "batch, length, ..., channels", {});
  return detail::in_name_of(layer, [&] { return reduce(spatial_axes(x)); });
}

}  // namespace

Tensor GlobalMaxPool::operator()(const Tensor& x, Mode /*mode*/) const {
  return pool_globally("GlobalMaxPool", x, [&](const Axes& axes) { return max(x, axes); });
}

Tensor GlobalAvgPool::operator()(const Tensor& x, Mode /*mode*/) const {
  return pool_globally("GlobalAvgPool", x, [&](const Axes& axes) { return mean(x, axes); });
}

Tensor Flatten::operator()(const Tensor& x, Mode /*mode*/) const {
  detail::check_layout("Flatten", x, "batch, ...", {});
  // A length of -1 could not be worked out for an empty batch.
  return reshape(x, {x.shape()[0], detail::size_between(x.shape(), 1, x.rank())});
}

}  // namespace nn
}  // namespace tapegrad
