// Sequences whose last axis holds several heads, one after another.
#pragma once

#include <cstdint>
#include <string_view>

#include <tapegrad/ops/view.hpp>

#include "core/fail.hpp"

namespace tapegrad::importer::onnx {

/// `x[batch, length, heads * features]` as `[batch, length, heads, features]`.
inline Tensor split_heads(std::string_view op, const Tensor& x, std::int64_t heads) {
  if (x.rank() != 3 || heads < 1 || x.shape()[2] % heads != 0) {
    detail::fail<ShapeError>(op, x, " is not [batch, length, heads * features] for the ", heads,
                             " heads that its attributes give.");
  }
  return reshape(x, {x.shape()[0], x.shape()[1], heads, x.shape()[2] / heads});
}

/// The reverse.
inline Tensor merge_heads(const Tensor& x) {
  return reshape(x, {x.shape()[0], x.shape()[1], x.shape()[2] * x.shape()[3]});
}

}  // namespace tapegrad::importer::onnx
