#include <algorithm>
#include <cmath>

#include <tapegrad/ops/attention.hpp>
#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/matmul.hpp>

#include "kernel/attention.hpp"
#include "kernel/copy.hpp"
#include "kernel/functors/comparison.hpp"
#include "kernel/map.hpp"
#include "kernel/rows.hpp"
#include "ops/op.hpp"
#include "ops/softmax_chain.hpp"

namespace tapegrad {
namespace {

using detail::fail;
using detail::with_shape;

constexpr std::string_view op = "attention";

// The softmax of each query's scores over the keys that it sees. The infinities that hide the others stay inside, where
// a check of numerics does not meet them.
struct AttentionWeights : General<AttentionWeights, Keeps::output> {
  static constexpr std::string_view name = "attention_weights";
  bool causal;

  Tensor compute(const Tensor& scores) const {
    const std::int64_t queries = causal ? scores.shape()[-2] : 0;
    return kernel::map_rows(name, {.function = kernel::RowFunction::attention_weights, .queries = queries}, {&scores});
  }
  Tensor compute(const Tensor& scores, const Tensor& visible) const {
    const Tensor hidden = kernel::repeated(name, {}, -HUGE_VAL, scores.dtype(), scores.device());
    return compute(kernel::map<kernel::Where>(name, visible, scores, hidden));
  }

  static Tensor gradient(const OpCall& call, const Tensor& incoming) {
    return detail::softmax_chain(name, incoming, call.output(), incoming.rank() - 1);
  }
  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) { return gradient(call, tangents[0]); }
};

// The queries of the heads that share a key stand in one matrix, so that no key or value is repeated.
Tensor beside(const Tensor& key, Tensor x) {
  const Shape& shape = x.shape();
  const std::int64_t heads = key.shape()[1];
  const Shape stacked{shape[0], heads, shape[1] == heads ? shape[2] : shape[1] / heads * shape[2], shape[3]};
  return with_shape(std::move(x), stacked);
}

// Each head of `x` times its matrix of `keys`.
Tensor by_heads(Tensor x, const Tensor& keys) {
  const Shape shape = detail::with_length(x.shape(), 3, keys.shape()[3]);
  return with_shape(matmul(beside(keys, std::move(x)), keys), shape);
}

// Attention with no mask but the causal one, and no dropout.
struct Attention : General<Attention, Keeps::inputs> {
  static constexpr std::string_view name = op;
  kernel::AttentionForm form;
  bool recorded = is_recording();
  mutable Tensor notes = {};  // from the forward kernel to the backward one

  Tensor compute(const Tensor& query, const Tensor& key, const Tensor& value) const {
    return kernel::attend(name, form, query, key, value, recorded ? &notes : nullptr);
  }

  Tensor weights(const Tensor& scaled_query, const Tensor& key) const {
    return run_op(AttentionWeights{{}, form.causal}, by_heads(scaled_query, matrix_transpose(key)));
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> results) const {
    const Tensor& dy = cotangents[0];
    const Tensor& key = call.input(1);
    const Tensor& value = call.input(2);
    if (!is_recording()) {
      std::ranges::move(kernel::chain_attention(name, form, call.input(0), key, value, dy, notes), results.begin());
      return;
    }
    const auto by_key = [&](const Tensor& per_score, const Tensor& per_query) {
      return matmul(matrix_transpose(beside(key, per_score)), beside(key, per_query));
    };
    const Tensor query = call.input(0) * form.scale;
    const Tensor p = weights(query, key);
    if (call.wants(2)) results[2] = by_key(p, dy);
    if (!call.wants(0) && !call.wants(1)) return;
    const Tensor by_scores = detail::softmax_chain(name, by_heads(dy, matrix_transpose(value)), p, 3);
    if (call.wants(0)) results[0] = by_heads(by_scores, key) * form.scale;
    if (call.wants(1)) results[1] = by_key(by_scores, query);
  }

  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    const Tensor query = call.input(0) * form.scale;
    const Tensor p = weights(query, call.input(1));
    Tensor scores, total;
    if (call.wants(0)) scores = by_heads(tangents[0] * form.scale, matrix_transpose(call.input(1)));
    if (call.wants(1)) detail::accumulate(scores, by_heads(query, matrix_transpose(tangents[1])));
    if (scores.defined()) total = by_heads(detail::softmax_chain(name, scores, p, 3), call.input(2));
    if (call.wants(2)) detail::accumulate(total, by_heads(p, tangents[2]));
    return total;
  }
};

void check_operands(const Tensor& query, const Tensor& key, const Tensor& value) {
  detail::check_floating(op, query);
  for (const Tensor* other : {&key, &value}) {
    detail::check_same_dtype(op, query, *other);
    detail::check_same_device(op, query, *other);
  }
  const auto require = [&](bool holds, std::string_view rule) {
    if (holds) return;
    fail<ShapeError>(op, rule, ", but the query is ", query, ", the key ", key, " and the value ", value,
                     ". Reshape or transpose each to [batch, heads, length, features].");
  };
  require(query.rank() == 4 && key.rank() == 4 && value.rank() == 4, "each operand needs 4 axes");
  const Shape& q = query.shape();
  const Shape& k = key.shape();
  const Shape& v = value.shape();
  require(q[0] == k[0] && k[0] == v[0], "the batch sizes must agree");
  require(k[1] == v[1] && k[2] == v[2], "the key and the value must agree in heads and length");
  require(q[1] == k[1] || (k[1] > 0 && q[1] % k[1] == 0), "the key's number of heads must divide the query's");
  require(q[3] == k[3], "the query and the key must agree in features");
}

void check_options(const AttentionOptions& options, const Tensor& query, const Shape& scores) {
  if (options.scale && !std::isfinite(*options.scale)) {
    fail<ValueError>(op, "needs a finite scale, not ", *options.scale, ".");
  }
  if (!(options.dropout >= 0 && options.dropout <= 1)) {
    fail<ValueError>(op, "the dropout rate is a probability, from 0 to 1, not ", options.dropout, ".");
  }
  if (!options.mask.defined()) return;
  const Tensor& mask = options.mask;
  detail::check_same_device(op, query, mask);
  if (mask.dtype() != boolean && mask.dtype() != query.dtype()) {
    fail<DTypeError>(op, "the mask must be boolean, or ", query.dtype(), " to be added to the scores, not ", mask,
                     ". Convert it with cast.");
  }
  if (!detail::broadcasts_to(mask.shape(), scores)) {
    fail<ShapeError>(op, "the mask ", mask, " does not broadcast to [batch, heads, queries, keys], which is ", scores,
                     ". Reshape a mask of padding to [batch, 1, 1, keys].");
  }
}

Tensor weights_of(Tensor scores, const AttentionOptions& options) {
  const AttentionWeights weigh{{}, options.causal};
  if (!options.mask.defined()) return run_op(weigh, scores);
  if (options.mask.dtype() == boolean) return run_op(weigh, scores, options.mask);
  return run_op(weigh, std::move(scores) + options.mask);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options) {
  check_operands(query, key, value);
  const Shape& q = query.shape();
  check_options(options, query, {q[0], q[1], q[2], key.shape()[2]});
  const double scale = options.scale.value_or(1 / std::sqrt(std::max<std::int64_t>(q[3], 1)));
  if (!options.mask.defined() && options.dropout == 0 && kernel::can_attend(query, key, value)) {
    return run_op(Attention{{}, {scale, options.causal}}, query, key, value);
  }
  Tensor weights = weights_of(by_heads(query * scale, matrix_transpose(key)), options);
  if (options.dropout > 0) weights = dropout(weights, options.dropout, {.generator = options.generator});
  return by_heads(std::move(weights), value);
}

detail::OpList detail::attention_ops() { return list_ops<Attention, AttentionWeights>(); }

}  // namespace tapegrad
