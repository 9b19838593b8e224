// Local response normalization, as ONNX and TensorFlow both have it.
#pragma once

#include <cstdint>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::importer {

/// Divides each element by `pow(bias + alpha * squares, beta)`, where `squares` sums over the channels from `before`
/// below its own to `after` above. Neither may be negative. The channels are the last axis.
struct LocalResponse {
  std::int64_t before, after;
  double bias, alpha, beta;

  Tensor operator()(const Tensor& x) const;
};

}  // namespace tapegrad::importer
