#include "launch/pooling.hpp"

#include <algorithm>

#include "core/block.hpp"
#include "device/formulas/precision.hpp"
#include "launch/allocate.hpp"
#include "launch/backend.hpp"
#include "launch/copy.hpp"

namespace tapegrad::kernel {
namespace {

// The most windows that lie over one pixel, all of which a transpose adds to it.
std::int64_t overlap_of(const Windows& windows) {
  std::int64_t overlap = 1;
  for (const WindowAxis& axis : windows.axes) {
    overlap *= std::min((axis.size - 1) * axis.dilation / axis.stride + 1, axis.output);
  }
  return overlap;
}

}  // namespace

Tensor pool(std::string_view op, Pooling kind, const Windows& windows, const Tensor& x, const Tensor& guide) {
  if (x.dtype() == float32 && is_transpose(kind) && overlap_of(windows) > longest_plain_sum) {
    const Tensor wide_guide = kind == Pooling::max_backward ? copy(op, guide, float64) : guide;
    return copy(op, pool(op, kind, windows, copy(op, x, float64), wide_guide), float32);
  }
  const std::int64_t channels = x.shape()[-1];
  Tensor result = allocate(op, is_transpose(kind) ? windows.input_shape(channels) : windows.output_shape(channels), x);
  if (result.size() == 0) return result;
  const Tensor source = contiguous(op, x);
  const Tensor packed = guide.defined() ? contiguous(op, guide) : Tensor();
  PoolingTask task{kind, x.dtype(), windows, channels, detail::data_of(source), detail::data_of(result)};
  if (kind == Pooling::max_backward) {
    task.pooled = detail::data_of(packed);
  } else if (guide.defined()) {
    task.choices = detail::data_of<std::int32_t>(packed);
  }
  backend_of(x.device()).pooling(task);
  return result;
}

Tensor choose_maxima(std::string_view op, const Windows& windows, const Tensor& x) {
  Tensor choices = allocate(op, windows.output_shape(x.shape()[-1]), int32, x.device());
  if (choices.size() == 0) return choices;
  const Tensor source = contiguous(op, x);
  backend_of(x.device())
      .pooling({Pooling::choose, x.dtype(), windows, x.shape()[-1], detail::data_of(source), nullptr,
                detail::data_of<std::int32_t>(choices)});
  return choices;
}

}  // namespace tapegrad::kernel
