#include "kernel/pooling.hpp"

#include "core/block.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::kernel {

Tensor pool(std::string_view op, Pooling kind, const Windows& windows, const Tensor& x, const Tensor& guide) {
  const std::int64_t channels = x.shape()[-1];
  Tensor result = allocate(op, is_transpose(kind) ? windows.input_shape(channels) : windows.output_shape(channels), x);
  if (result.size() == 0) return result;
  const Tensor source = contiguous(op, x);
  const Tensor packed = guide.defined() ? contiguous(op, guide) : Tensor();
  PoolingTask task{kind, x.dtype(), windows, channels, detail::data_of(source), detail::data_of(result)};
  if (kind == Pooling::max_chain) {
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
