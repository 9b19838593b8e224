#include <tapegrad/nn/dense.hpp>
#include <tapegrad/ops/matmul.hpp>

#include "nn/layer.hpp"

namespace tapegrad::nn {

Dense::Dense(std::int64_t inputs, std::int64_t outputs, const DenseOptions& options)
    : kernel(detail::new_weight("Dense", "kernel", {inputs, outputs}, options.kernel_initializer, options.dtype)),
      bias(detail::new_weight_if(options.use_bias, "Dense", "bias", outputs, options.bias_initializer, options.dtype)) {
}

Tensor Dense::operator()(const Tensor& x, Mode /*mode*/) const {
  // The op detects every bad input, so the layer's own checks run only after a failure, to give a better message.
  try {
    return bias ? linear(x, kernel, *bias) : matmul(x, kernel);
  } catch (const Error& error) {
    detail::check_like_weight("Dense", x, kernel);
    detail::check_layout("Dense", x, "...", kernel.shape()[0]);
    detail::rethrow_within("Dense", error);
  }
}

void Dense::members(Members& visit) {
  visit("kernel", kernel);
  visit("bias", bias);
}

}  // namespace tapegrad::nn
