// Attention, and the rotary embeddings and cache updates that go with it.
#include <tapegrad/ops/attention.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/matmul.hpp>
#include <tapegrad/ops/rearranging.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/softmax.hpp>

#include "core/checks.hpp"
#include "import/math/rearranging.hpp"
#include "import/onnx/op_table.hpp"
#include "import/onnx/ops/conversion.hpp"
#include "import/onnx/ops/heads.hpp"

namespace tapegrad::importer::onnx {
namespace {

using detail::fail;

// Which keys each query sees, and what is added to their scores. Either may be undefined.
struct Mask {
  Tensor visible, bias;

  void restrict_to(const Tensor& allowed) { visible = visible.defined() ? visible && allowed : allowed; }

  Tensor combined() const {
    if (!bias.defined()) return visible;
    return visible.defined() ? where(visible, bias, -HUGE_VAL) : bias;
  }
};

class Attention {
 public:
  enum Input : std::uint8_t { queries, keys, values, mask, past_keys, past_values, key_counts };

  explicit Attention(const Node& node)
      : query_heads_(node.integer("q_num_heads", 0)),
        key_heads_(node.integer("kv_num_heads", 0)),
        left_(node.integer("left_window_size", -1)),
        right_(node.integer("right_window_size", -1)),
        stage_(node.integer("qk_matmul_output_mode", 0)),
        cap_(node.real("softcap", 0)),
        causal_(node.integer("is_causal", 0) != 0),
        pads_mask_(opset_of(node) >= 24),
        widens_(node.dtype("softmax_precision", float32) == float64),
        gives_scores_(output_count(node) > 3) {
    if (node.has("scale")) scale_ = node.real("scale");
    if (stage_ < 0 || stage_ > 3) unsupported(detail::message("with qk_matmul_output_mode ", stage_));
    if (!(cap_ >= 0 && cap_ < HUGE_VAL)) unsupported(detail::message("with softcap ", cap_));
    if (left_ < -1 || right_ < -1) unsupported(detail::message("with a window size of ", std::min(left_, right_)));
    if (!is_floating(node.dtype("softmax_precision", float32)))
      unsupported(detail::message("with softmax_precision ", name_of(node.element_type("softmax_precision"))));
  }

  Results operator()(Inputs in) const {
    if (in.has(past_keys) != in.has(past_values) || (in.has(past_keys) && in.has(key_counts))) {
      fail<ValueError>(op, "past_key and past_value go together, and not with nonpad_kv_seqlen.");
    }
    detail::check_floating(op, in[queries]);
    const DeviceScope beside_queries(in[queries].device());
    const auto cached = [&](Input past, const Tensor& x) { return in.has(past) ? concatenate({in[past], x}, 2) : x; };
    const Tensor query = by_head(in[queries], query_heads_);
    const Tensor key = cached(past_keys, by_head(in[keys], key_heads_));
    const Tensor value = cached(past_values, by_head(in[values], key_heads_));
    const Shape scores = scores_shape(query, key, value);

    const DType dtype = widens_ ? float64 : query.dtype();
    const Tensor q = in_dtype(query, dtype), k = in_dtype(key, dtype), v = in_dtype(value, dtype);
    const bool is_fused = cap_ == 0 && !gives_scores_;
    // The fused op has one causal frontier for the whole batch, and is fastest with no mask.
    const bool fuses_frontier = is_fused && causal_ && !in.has(key_counts);
    const std::int64_t past = in.has(past_keys) ? in[past_keys].shape()[2] : 0;
    Mask hiding = given_mask(in, scores, dtype);
    add_bounds(hiding, in, scores, past, causal_ && !fuses_frontier);

    const auto finished = [&](const Tensor& y) {
      return in_dtype(in[queries].rank() == 3 ? merge_heads(swapaxes(y, 1, 2)) : y, query.dtype());
    };
    if (is_fused) {
      AttentionOptions options{.mask = hiding.combined(), .causal = fuses_frontier, .scale = scale_};
      if (fuses_frontier) options.first_query = past;
      return {finished(attention(q, k, v, options)), key, value};
    }
    const auto repeated = [&](const Tensor& x) {
      return x.shape()[1] == scores[1] ? x : repeat(x, scores[1] / x.shape()[1], 1);
    };
    const std::array<Tensor, 4> stages = stages_of(q, repeated(k), hiding);
    return {finished(matmul(stages[3], repeated(v))), key, value,
            in_dtype(stages.at(static_cast<std::size_t>(stage_)), query.dtype())};
  }

 private:
  static constexpr std::string_view op = "Attention";

  // As `[batch, heads, length, features]`.
  static Tensor by_head(const Tensor& x, std::int64_t heads) {
    if (x.rank() != 4) return swapaxes(split_heads(op, x, heads), 1, 2);
    if (heads != 0 && heads != x.shape()[1])
      fail<ShapeError>(op, x, " does not have the ", heads, " heads that its attributes give.");
    return x;
  }

  static Shape scores_shape(const Tensor& query, const Tensor& key, const Tensor& value) {
    const Shape &q = query.shape(), &k = key.shape();
    if (q[0] != k[0] || q[3] != k[3] || k[1] < 1 || q[1] % k[1] != 0 ||
        detail::without_axis(k, 3) != detail::without_axis(value.shape(), 3)) {
      fail<ShapeError>(op, "as [batch, heads, length, features], the query ", query, ", the key ", key,
                       " and the value ", value, " do not fit together.");
    }
    return {q[0], q[1], q[2], k[2]};
  }

  Mask given_mask(Inputs in, const Shape& scores, DType dtype) const {
    if (!in.has(mask)) return {};
    if (is_integer(in[mask].dtype())) {
      unsupported("Attention with a mask of integers is unsupported, since ONNX gives it no meaning. Make it boolean.");
    }
    const bool is_boolean = in[mask].dtype() == boolean;
    Tensor given = is_boolean ? in[mask] : in_dtype(in[mask], dtype);
    if (pads_mask_ && given.rank() > 0 && given.shape()[-1] < scores[3]) {
      const Shape rest = detail::with_length(given.shape(), given.rank() - 1, scores[3] - given.shape()[-1]);
      given = concatenate({given, is_boolean ? zeros(rest, boolean) : full(rest, -HUGE_VAL, dtype)}, -1);
    }
    if (!detail::broadcasts_to(given.shape(), scores)) {
      fail<ShapeError>(op, "the mask ", in[mask], " does not broadcast to [batch, heads, queries, keys], which is ",
                       scores, ".");
    }
    return is_boolean ? Mask{.visible = given, .bias = {}} : Mask{.visible = {}, .bias = given};
  }

  // The queries follow the `past` keys, or are the last of those that are not padding.
  void add_bounds(Mask& hiding, Inputs in, const Shape& scores, std::int64_t past, bool causal) const {
    const std::int64_t right = causal ? 0 : right_;
    if (left_ < 0 && right < 0 && !in.has(key_counts)) return;
    const Tensor key_places = arange(scores[3], int64);
    Tensor first = tensor(past);
    if (in.has(key_counts)) {
      if (!is_integer(in[key_counts].dtype()) || in[key_counts].shape() != Shape{scores[0]}) {
        fail<ShapeError>(op, "nonpad_kv_seqlen needs an integer for each of ", scores[0], " sequences, not ",
                         in[key_counts], ".");
      }
      const Tensor counts = reshape(cast(in[key_counts], int64), {scores[0], 1, 1, 1});
      hiding.restrict_to(key_places < counts);
      first = counts - scores[2];
    }
    if (left_ < 0 && right < 0) return;
    const Tensor ahead = key_places - (first + expand_dims(arange(scores[2], int64), 1));
    if (left_ >= 0) hiding.restrict_to(ahead >= -left_);
    if (right >= 0) hiding.restrict_to(ahead <= right);
  }

  // The scores, then capped, then masked, and then the weights, which are zeros for a query that sees no key.
  std::array<Tensor, 4> stages_of(const Tensor& query, const Tensor& key, Mask hiding) const {
    const double scale = scale_.value_or(1 / std::sqrt(std::max<std::int64_t>(query.shape()[3], 1)));
    const Tensor scores = matmul(query * scale, matrix_transpose(key));
    const Tensor capped = cap_ > 0 ? tanh(scores / cap_) * cap_ : scores;
    if (hiding.bias.defined()) hiding.restrict_to(hiding.bias != -HUGE_VAL);
    if (!hiding.visible.defined()) return {scores, capped, capped, softmax(capped)};
    const Tensor masked = where(hiding.visible, hiding.bias.defined() ? capped + hiding.bias : capped, -HUGE_VAL);
    const Tensor sees = any(broadcast_to(hiding.visible, scores.shape()), -1, keepdims);
    return {scores, capped, masked, where(sees, softmax(where(sees, masked, 0)), 0)};
  }

  std::int64_t query_heads_, key_heads_, left_, right_, stage_;
  std::optional<double> scale_;
  double cap_;
  bool causal_, pads_mask_, widens_, gives_scores_;
};

// Turns pairs of the first features of each head by the angles of its place in the sequence.
class RotaryEmbedding {
 public:
  explicit RotaryEmbedding(const Node& node)
      : heads_(node.integer("num_heads", 0)),
        width_(node.integer("rotary_embedding_dim", 0)),
        interleaved_(node.integer("interleaved", 0) != 0) {}

  Tensor operator()(Inputs in) const {
    const bool has_heads = in[0].rank() == 4;
    const Tensor x = has_heads ? in[0] : split_heads(op, in[0], heads_);
    const std::int64_t features = x.shape()[3], width = width_ != 0 ? width_ : features;
    if (width < 0 || width > features || width % 2 != 0) {
      fail<ShapeError>(op, "it turns an even number of the ", features, " features of a head, not ", width, ".");
    }
    const Shape angles{x.shape()[0], x.shape()[has_heads ? 2 : 1], width / 2};
    const Tensor cosine = expand_dims(cached(in, 1, angles), has_heads ? 1 : 2);
    const Tensor sine = expand_dims(cached(in, 2, angles), has_heads ? 1 : 2);

    const Tensor first = slice(x, ellipsis(), interleaved_ ? range(0, width, 2) : range(0, width / 2));
    const Tensor second = slice(x, ellipsis(), interleaved_ ? range(1, width, 2) : range(width / 2, width));
    std::vector<Tensor> parts{cosine * first - sine * second, sine * first + cosine * second};
    if (interleaved_) parts = {reshape(stack(parts, -1), detail::with_length(x.shape(), 3, width))};
    if (width < features) parts.push_back(slice(x, ellipsis(), range(width, features)));
    const Tensor y = parts.size() == 1 ? parts[0] : concatenate(parts, -1);
    return has_heads ? y : merge_heads(y);
  }

 private:
  static constexpr std::string_view op = "RotaryEmbedding";

  // Input `cache`, at the positions in input 3 if there are any. One sequence's may serve the whole batch.
  static Tensor cached(Inputs in, std::size_t cache, const Shape& angles) {
    const Tensor values = in.has(3) ? take(in[cache], in[3], 0) : in[cache];
    if (values.shape() != angles && values.shape() != detail::with_length(angles, 0, 1)) {
      fail<ShapeError>(op, in[0], " needs cosines and sines of [batch, length, pairs], which is ", angles,
                       ", but the cache", in.has(3) ? " at position_ids" : "", " is ", values, ".");
    }
    return values;
  }

  std::int64_t heads_, width_;
  bool interleaved_;
};

// Writes each sequence's update into the cache, from its own place on.
Tensor updated_cache(Inputs in, std::int64_t stated_axis, bool is_circular) {
  constexpr std::string_view op = "TensorScatter";
  const Tensor &cache = in[0], &update = in[1];
  const int axis = detail::checked_axis(op, cache, stated_axis);
  const std::int64_t batch = cache.shape()[0], room = cache.shape()[axis];
  if (axis == 0 || update.rank() != cache.rank() || update.shape()[axis] > room ||
      detail::with_length(update.shape(), axis, room) != cache.shape()) {
    fail<ShapeError>(op, "the update ", update, " must have the shape of the cache ", cache,
                     ", or be shorter along axis ", axis, ", which cannot be the first.");
  }
  const DeviceScope beside_cache(cache.device());
  const std::int64_t length = update.shape()[axis];
  const Tensor starts = in.has(2) ? in[2] : zeros({batch}, int64);
  if (!is_integer(starts.dtype()) || starts.shape() != Shape{batch}) {
    fail<ShapeError>(op, "write_indices needs an integer for each of ", batch, " sequences, not ", starts, ".");
  }
  if (update.size() == 0) return cache;
  if (!is_circular && any(starts < 0 || starts > room - length).item<bool>()) {
    fail<IndexError>(op, "an update of length ", length, " from write_indices ", to_string(starts),
                     " does not fit in a cache of length ", room, ".");
  }
  const Tensor places = along(cast(starts, int64) % room, cache, 0) + along(arange(length, int64), update, axis);
  return put_along_axis(cache, places % room, update, axis);
}

Kernel bind_cache_update(const Node& node) {
  const std::string mode = node.text("mode", "linear");
  if (mode != "linear" && mode != "circular") unsupported("with mode " + mode);
  return [axis = node.integer("axis", -2), is_circular = mode == "circular"](Inputs in) {
    return updated_cache(in, axis, is_circular);
  };
}

}  // namespace

Handlers attention_handlers() {
  return {
      {"Attention", [](const Node& node) { return Attention(node); }, {.settings = ~0U << Attention::mask}},
      {"RotaryEmbedding", [](const Node& node) { return RotaryEmbedding(node); }, {.settings = ~1U}},
      {"TensorScatter",
       [](const Node& node) { return bind_cache_update(node); },
       {.narrow = Narrow::kept, .settings = 0b101}},
  };
}

}  // namespace tapegrad::importer::onnx
