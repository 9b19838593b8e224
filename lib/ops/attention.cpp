#include <algorithm>
#include <cmath>

#include <tapegrad/ops/attention.hpp>
#include <tapegrad/ops/dropout.hpp>
#include <tapegrad/ops/matmul.hpp>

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
    const Tensor hidden = kernel::filled(name, {}, -HUGE_VAL, scores.dtype(), scores.device());
    return compute(kernel::map<kernel::Where>(name, visible, scores, hidden));
  }

  static Tensor gradient(const OpCall& call, const Tensor& incoming) {
    return detail::softmax_chain(name, incoming, call.output(), incoming.rank() - 1);
  }
  static Tensor tangent(const OpCall& call, std::span<Tensor> tangents) { return gradient(call, tangents[0]); }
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
  if (!options.mask) return;
  const Tensor& mask = *options.mask;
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
  if (!options.mask) return run_op(weigh, scores);
  if (options.mask->dtype() == boolean) return run_op(weigh, scores, *options.mask);
  return run_op(weigh, std::move(scores) + *options.mask);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value, const AttentionOptions& options) {
  check_operands(query, key, value);
  const Shape& q = query.shape();
  const Shape& k = key.shape();
  const Shape scores_shape{q[0], q[1], q[2], k[2]};
  check_options(options, query, scores_shape);

  // The queries of the heads that share a key stand in one matrix, so that no key or value is repeated.
  const auto beside_keys = [&](Tensor x) {
    const Shape stacked{q[0], k[1], q[1] == k[1] ? q[2] : q[1] / k[1] * q[2], x.shape()[3]};
    return with_shape(std::move(x), stacked);
  };
  const double scale = options.scale.value_or(1 / std::sqrt(std::max<std::int64_t>(q[3], 1)));
  Tensor scores = with_shape(matmul(beside_keys(query * scale), matrix_transpose(key)), scores_shape);
  Tensor weights = weights_of(std::move(scores), options);
  if (options.dropout > 0) weights = dropout(weights, options.dropout, {.generator = options.generator});
  return with_shape(matmul(beside_keys(std::move(weights)), value), {q[0], q[1], q[2], value.shape()[3]});
}

detail::OpList detail::attention_ops() { return list_ops<AttentionWeights>(); }

}  // namespace tapegrad
