#include "kernel/pooling.hpp"

#include "core/block.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"

namespace tapegrad::kernel {

Tensor pool(std::string_view op, Pooling kind, const Windows& windows, const Tensor& x, const Tensor& choices) {
  const std::int64_t channels = x.shape()[-1];
  Tensor result = allocate(op, is_transpose(kind) ? windows.input_shape(channels) : windows.output_shape(channels), x);
  if (result.size() == 0) return result;
  const Tensor source = contiguous(op, x);
  backend_of(x.device())
      .pooling({kind, x.dtype(), windows, channels, detail::data_of(source), detail::data_of(result),
                choices.defined() ? detail::data_of<std::int32_t>(choices) : nullptr});
  return result;
}

Tensor choose_maxima(std::string_view op, const Windows& windows, const Tensor& x) {
  Tensor choices = allocate(op, windows.output_shape(x.shape()[-1]), int32, x.device());
  pool(op, Pooling::max, windows, x, choices);
  return choices;
}

}  // namespace tapegrad::kernel
