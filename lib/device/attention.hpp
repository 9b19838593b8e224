#pragma once

#include <array>
#include <cstdint>

#include <tapegrad/core/tensor.hpp>

namespace tapegrad::kernel {

/// A strided `[batch, heads, length, features]`.
struct Heads {
  void* data = nullptr;
  std::array<std::int64_t, 4> strides = {};
};

struct AttentionForm {
  double scale;
  bool causal;
  std::int64_t first_query = 0;  // if it is causal, query i sees keys 0 to `first_query + i`
};

/// A forward pass writes `output`. A backward pass has `incoming` instead, and writes the contiguous gradients of the
/// query, key and value.
struct AttentionTask {
  AttentionForm form;
  DType dtype;
  std::int64_t batch, heads, key_heads, queries, keys, features, value_features;
  Heads query, key, value;
  Heads output = {};  // whose features are consecutive
  Heads incoming = {};
  std::array<void*, 3> gradients = {};
  /// If set, the forward pass may save a tensor here, such as the attention weights, for the backward pass to reuse.
  Tensor* notes = nullptr;
};

}  // namespace tapegrad::kernel
