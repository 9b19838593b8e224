// Layers that carry a state of fixed size along a sequence, and hand it on to the next call.
#include <cmath>

#include <tapegrad/ops/activation.hpp>
#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/convolution.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/slice.hpp>

#include "core/checks.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/heads.hpp"
#include "import/onnx/ops/windows.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

// The input, which must have `shape`, or zeros if it is left out.
Tensor or_zeros(std::string_view op, Inputs in, std::size_t input, std::string_view name, const Shape& shape) {
  if (!in.has(input)) return zeros(shape, in[0].dtype());
  if (in[input].shape() != shape)
    fail<ShapeError>(op, "for ", in[0], ", ", name, " must have shape ", shape, ", not ", in[input], ".");
  return in[input];
}

Results convolve_causally(Inputs in, std::int64_t dilation, bool activates) {
  constexpr std::string_view op = "CausalConvWithState";
  const Tensor &x = in[0], &weights = in[1];
  if (x.rank() != 3 || weights.rank() != 3 || weights.shape()[2] < 1 ||
      weights.shape() != Shape{x.shape()[1], 1, weights.shape()[2]}) {
    fail<ShapeError>(op, "needs an input [batch, channels, length] and weights [channels, 1, size], not ", x, " and ",
                     weights, ".");
  }
  const DeviceScope beside_input(x.device());
  const std::int64_t channels = x.shape()[1], length = x.shape()[2];
  const std::int64_t history = checked_pixels(op, {weights.shape()[2] - 1, dilation});
  const Tensor whole = concatenate({or_zeros(op, in, 3, "past_state", {x.shape()[0], channels, history}), x}, 2);
  const Tensor state = slice(whole, ellipsis(), range(length, length + history));
  if (x.size() == 0) return {x, state};
  Tensor y = conv1d(swapaxes(whole, 1, 2), transpose(weights), {.dilation = dilation, .groups = channels});
  if (in.has(2)) y = std::move(y) + or_zeros(op, in, 2, "bias", {channels});
  if (activates) y = silu(std::move(y));
  return {swapaxes(y, 1, 2), state};
}

Kernel bind_causal_convolution(const Node& node) {
  const std::string activation = node.text("activation", "none");
  if (activation != "none" && activation != "silu" && activation != "swish")
    unsupported("with activation " + activation);
  const std::int64_t dilation = node.integer("dilation", 1);
  if (dilation < 1) fail<ValueError>(node.op, "dilation must be 1 or more, not ", dilation, ".");
  return [dilation, activates = activation != "none"](Inputs in) { return convolve_causally(in, dilation, activates); };
}

// Each head's state is a matrix from keys to values, which every token decays, writes to and then reads.
class LinearAttention {
 public:
  enum Input : std::uint8_t { queries, keys, values, past_state, decays, rates };

  explicit LinearAttention(const Node& node)
      : query_heads_(node.integer("q_num_heads")),
        key_heads_(node.integer("kv_num_heads")),
        heads_(node.integer("v_num_heads", 0) != 0 ? node.integer("v_num_heads") : key_heads_),
        scale_(node.real("scale", 0)),
        rule_(node.text("update_rule", "gated_delta")),
        gives_states_(output_count(node) > 2) {
    if (rule_ != "linear" && rule_ != "gated" && rule_ != "delta" && rule_ != "gated_delta")
      unsupported("with update_rule " + rule_);
    if (key_heads_ < 1 || query_heads_ < 1 || heads_ < 1 || query_heads_ % key_heads_ != 0 ||
        heads_ % key_heads_ != 0 || (node.integer("v_num_heads", 0) != 0 && query_heads_ != key_heads_)) {
      fail<ValueError>(op, query_heads_, " query heads, ", key_heads_, " key heads and ", heads_,
                       " value heads do not go together.");
    }
  }

  Results operator()(Inputs in) const {
    if (in.has(decays) != rule_.starts_with("gated") || in.has(rates) != rule_.ends_with("delta")) {
      fail<ValueError>(op, "a gated update_rule needs decay and a delta one beta, and no other takes them. This is ",
                       rule_, ".");
    }
    const DeviceScope beside_queries(in[queries].device());
    const Tensor query = shared(split_heads(op, in[queries], query_heads_));
    const Tensor key = shared(split_heads(op, in[keys], key_heads_));
    const Tensor value = split_heads(op, in[values], heads_);
    const std::int64_t batch = key.shape()[0], length = key.shape()[1], width = key.shape()[3];
    const std::int64_t readers = query.shape()[2] / heads_, depth = value.shape()[3];
    if (width < 1 || detail::with_length(query.shape(), 2, heads_) != key.shape() ||
        detail::with_length(value.shape(), 3, width) != key.shape()) {
      fail<ShapeError>(op, "the query ", in[queries], ", the key ", in[keys], " and the value ", in[values],
                       " do not fit together.");
    }
    Tensor state = or_zeros(op, in, past_state, "past_state", {batch, heads_, width, depth});

    // Each is a matrix for every sequence and head.
    const auto by_token = [&](const Tensor& x, std::int64_t rows, std::int64_t columns) {
      return unstack(reshape(x, {batch, length, heads_, rows, columns}), 1);
    };
    const double scale = scale_ != 0 ? scale_ : 1 / std::sqrt(width);
    const std::vector<Tensor> q = by_token(query * scale, readers, width), k = by_token(key, 1, width);
    const std::vector<Tensor> v = by_token(value, 1, depth);
    std::vector<Tensor> kept, rate;
    if (in.has(decays)) {
      check_gate(in[decays], "decay", key, heads_ * width);
      kept = by_token(exp(in[decays]), in[decays].shape()[2] / heads_, 1);
    }
    if (in.has(rates)) {
      check_gate(in[rates], "beta", key, 1);
      rate = by_token(broadcast_to(in[rates], {batch, length, heads_}), 1, 1);
    }

    const Shape row{batch, detail::checked_size(op, {heads_, readers, depth})};
    std::vector<Tensor> outputs, states;
    for (std::size_t token = 0; token < q.size(); ++token) {
      if (!kept.empty()) state = state * kept[token];
      const Tensor written = rate.empty() ? v[token] : rate[token] * (v[token] - matmul(k[token], state));
      state = state + matrix_transpose(k[token]) * written;
      outputs.push_back(reshape(matmul(q[token], state), row));
      if (gives_states_) states.push_back(state);
    }
    const auto in_order = [&](const std::vector<Tensor>& parts, const Shape& each) {
      return parts.empty() ? zeros(detail::with_axis(each, 1, 0), state.dtype()) : stack(parts, 1);
    };
    return {in_order(outputs, row), state, in_order(states, state.shape())};
  }

 private:
  static constexpr std::string_view op = "LinearAttention";

  // With a head of its own for each of the values.
  Tensor shared(const Tensor& x) const { return heads_ == key_heads_ ? x : repeat(x, heads_ / key_heads_, 2); }

  // A gate has a number for each head, or `other` of them.
  void check_gate(const Tensor& gate, std::string_view name, const Tensor& key, std::int64_t other) const {
    const Shape by_head = detail::without_axis(key.shape(), 3), otherwise = detail::with_length(by_head, 2, other);
    if (gate.shape() != by_head && gate.shape() != otherwise)
      fail<ShapeError>(op, name, " must have shape ", by_head, " or ", otherwise, ", not ", gate, ".");
  }

  std::int64_t query_heads_, key_heads_, heads_;
  double scale_;
  std::string rule_;
  bool gives_states_;
};

}  // namespace

Handlers state_space_handlers() {
  return {
      {"CausalConvWithState", [](const Node& node) { return bind_causal_convolution(node); }, {.settings = 0b1000}},
      {"LinearAttention",
       [](const Node& node) { return LinearAttention(node); },
       {.settings = 1U << LinearAttention::past_state}},
  };
}

}  // namespace tapegrad::importer::onnx
