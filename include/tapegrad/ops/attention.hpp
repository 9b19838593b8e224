#pragma once

#include <optional>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/random.hpp>

namespace tapegrad {

struct AttentionOptions {
  /// Broadcasts to `[batch, heads, queries, keys]`. A boolean one is true where a query may see a key; a floating one
  /// is added to the scaled scores.
  Tensor mask = {};
  /// Whether query i sees only keys 0 to i, counting both from the start even if their numbers differ.
  bool causal = false;
  /// What multiplies the scores, by default `1 / sqrt(features)`.
  std::optional<double> scale = {};
  /// The rate at which weights are dropped, by draws from `generator`.
  double dropout = 0;
  std::optional<random::Generator> generator = {};
};

/// `matmul(softmax(scale * matmul(query, matrix_transpose(key))), value)`, for tensors of `[batch, heads, length,
/// features]`. Keys and values may have fewer heads, each serving an equal run of the query's. A query that sees no key
/// gives zeros.
TAPEGRAD_API Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                              const AttentionOptions& options = {});

}  // namespace tapegrad
