// Attention in one kernel, whose memory grows with the length and not with its square.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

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

/// Writes `output`, or if `incoming` is given in its place, the contiguous gradients by the query, key and value.
struct AttentionTask {
  AttentionForm form;
  DType dtype;
  std::int64_t batch, heads, key_heads, queries, keys, features, value_features;
  Heads query, key, value;
  Heads output = {};  // whose features are consecutive
  Heads incoming = {};
  std::array<void*, 3> gradients = {};
  /// If set, the forward pass may leave something here that spares the backward pass some work.
  Tensor* notes = nullptr;
};

/// Whether the operands' device has the kernel, and they are not empty.
bool can_attend(const Tensor& query, const Tensor& key, const Tensor& value);

Tensor attend(std::string_view op, AttentionForm form, const Tensor& query, const Tensor& key, const Tensor& value,
              Tensor* notes);

std::array<Tensor, 3> chain_attention(std::string_view op, AttentionForm form, const Tensor& query, const Tensor& key,
                                      const Tensor& value, const Tensor& incoming, Tensor notes);

}  // namespace tapegrad::kernel
