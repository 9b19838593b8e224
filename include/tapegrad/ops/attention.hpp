#pragma once

#include <cstdint>
#include <optional>

#include <tapegrad/core/tensor.hpp>
#include <tapegrad/ops/random.hpp>

namespace tapegrad {

struct AttentionOptions {
  /// Broadcasts to `[batch, heads, queries, keys]`. A boolean one is true where a query may see a key; a floating one
  /// is added to the scaled scores.
  Tensor mask = {};
  /// Whether query i sees only keys 0 to `first_query + i`.
  bool causal = false;
  /// What multiplies the scores, by default `1 / sqrt(features)`.
  std::optional<double> scale = {};
  /// The rate at which weights are dropped, by draws from `generator`.
  double dropout = 0;
  std::optional<random::Generator> generator = {};
  /// Where causal queries start among the keys: after cached keys, at their number. By default a lone query sees every
  /// key, and several start at 0, but must be given a place if they are fewer than the keys.
  std::optional<std::int64_t> first_query = {};
};

/// `matmul(softmax(scale * matmul(query, matrix_transpose(key))), value)`, for tensors of `[batch, heads, length,
/// features]`. Keys and values may have fewer heads, each serving an equal run of the query's. A query that sees no key
/// gives zeros, and what a query does not see has no effect on it, even if it is NaN.
TAPEGRAD_API Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                              const AttentionOptions& options = {});

}  // namespace tapegrad
