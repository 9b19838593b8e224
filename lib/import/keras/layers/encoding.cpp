// Layers that turn numbers into categories, and categories into vectors.
#include <cmath>
#include <numeric>
#include <sstream>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/reduction.hpp>
#include <tapegrad/ops/searching.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/sorting.hpp>
#include <tapegrad/ops/view.hpp>

#include "import/keras/layers/settings.hpp"
#include "import/keras/layers/table.hpp"
#include "ops/value_checks.hpp"

namespace tapegrad::importer::keras {
namespace {

// A layer's `output_mode`.
class Encoding {
 public:
  Encoding(const LayerBuilder& builder, std::string_view fallback)
      : mode_(builder["output_mode"].text(fallback)), is_keras3_(builder.writer().is_keras3()) {
    if (mode_ == "binary") mode_ = "multi_hot";
    if (mode_ != "int" && mode_ != "one_hot" && mode_ != "multi_hot" && mode_ != "count") {
      unsupported("with output_mode \"" + mode_ + "\"");
    }
    if (builder["sparse"].flag(false)) unsupported("with sparse=True");
  }

  bool keeps_indices() const { return mode_ == "int"; }

  /// `weights` has the shape of `indices`, or is undefined.
  Tensor operator()(Tensor indices, std::int64_t depth, DType dtype, const Tensor& weights = {}) const {
    if (keeps_indices()) return cast(indices, dtype);
    if (indices.rank() == 0) indices = expand_dims(indices, 0);
    const bool is_one_hot = mode_ == "one_hot";
    if (is_one_hot && indices.shape()[-1] == 1 && (indices.rank() > 1 || !is_keras3_)) indices = squeeze(indices, -1);
    // An index that is out of range counts for nothing.
    Tensor hits = cast(expand_dims(cast(indices, int64), -1) == arange(depth, int64), dtype);
    if (is_one_hot) return hits;
    if (weights.defined()) hits *= expand_dims(cast(weights, dtype), -1);
    const int axis = indices.rank() > 1 ? 1 : 0;
    return mode_ == "count" ? cast(sum(hits, axis), dtype) : max(hits, axis);
  }

 private:
  std::string mode_;
  bool is_keras3_;
};

// The dtype that the layer states, whether or not it is floating.
DType stated_dtype(const LayerBuilder& builder) {
  const DType dtype = builder["dtype"].dtype(float32);
  return dtype == float32 && builder.uses_float64() ? float64 : dtype;
}

Layer category_encoding(LayerBuilder& builder) {
  const Encoding encoding(builder, "multi_hot");
  const bool checks_range = !builder.writer().is_keras3();
  const std::int64_t depth = builder[builder.config().has("num_tokens") ? "num_tokens" : "max_tokens"].count();
  return {
      .forward = [=, dtype = stated_dtype(builder)](const Call& call) -> Outputs {
        const Argument& weights = call["count_weights"];
        if (checks_range && detail::is_violated(cast(call.input(), int64) < 0 || cast(call.input(), int64) >= depth)) {
          detail::fail<IndexError>("CategoryEncoding", call.input(), " has a token that is not in [0, ", depth, ").");
        }
        return encoding(call.input(), depth, dtype, weights.is_none() ? Tensor() : weights.as_tensor(dtype));
      },
      .parameters = "inputs count_weights",
      .autocasts = false};
}

// The boundaries of `bins` equally full bins, from the values and the counts in the two rows of `summary`.
Tensor quantiles(const Tensor& summary, std::int64_t bins) {
  const std::vector<double> values = slice(summary, 0).to_vector<double>();
  std::vector<double> totals = slice(summary, 1).to_vector<double>(), boundaries;
  if (values.empty()) unsupported("before it was adapted");
  if (std::ssize(values) < bins) return slice(summary, 0, range(0, -1));
  std::partial_sum(totals.begin(), totals.end(), totals.begin());
  std::size_t above = 0;
  for (std::int64_t bin = 1; bin < bins; ++bin) {
    const double total = totals.back() * static_cast<double>(bin) / static_cast<double>(bins);
    while (above + 1 < totals.size() && totals[above] < total) ++above;
    const std::size_t below = above == 0 ? 0 : above - 1;
    const double share = above == 0 ? 0 : (total - totals[below]) / (totals[above] - totals[below]);
    boundaries.push_back(std::lerp(values[below], values[above], share));
  }
  return tensor(boundaries);
}

// Adapting leaves the boundaries in the config in Keras 3, and only a summary of the data in Keras 2.
Layer discretization(LayerBuilder& builder) {
  builder.ignore("epsilon num_bins");
  const bool is_stated = !builder["bin_boundaries"].is_null();
  if (!is_stated && builder.writer().is_keras3()) unsupported("before it was adapted");
  const Tensor stated = is_stated ? reshape(builder["bin_boundaries"].tensor(), {-1}) : Tensor();
  const std::int64_t bins = is_stated ? 0 : builder["num_bins"].count();
  const Weight summary = is_stated ? Weight() : builder.weight("summary", {2, -1}, false);
  const Encoding encoding(builder, "int");
  const DType dtype = !builder.writer().is_before(3, 12) && encoding.keeps_indices() ? int32 : stated_dtype(builder);
  return {.forward = [=](const Call& call) -> Outputs {
            const Tensor x = call.input().dtype() == float64 ? call.input() : cast(call.input(), float32);
            const Tensor boundaries = cast(summary ? quantiles(call[summary], bins) : stated, float32);
            return encoding(sum(expand_dims(x, -1) >= cast(boundaries, x.dtype()), -1), boundaries.size() + 1, dtype);
          },
          .autocasts = false};
}

// The tokens that have an index of their own. Those that the user gave are a setting, and adapted ones an asset.
Integers vocabulary_of(LayerBuilder& builder, const Integers& special) {
  Integers tokens;
  if (builder["vocabulary"].is_text()) unsupported("with a vocabulary in a file outside the model");
  if (!builder["vocabulary"].is_null()) {
    tokens = builder["vocabulary"].tensor().to_vector<std::int64_t>();
  } else if (const std::optional<std::string> text = builder.asset("vocabulary.txt")) {
    std::istringstream lines(*text);
    for (std::int64_t token = 0; lines >> token;) tokens.push_back(token);
    if (!lines.eof()) throw FileError("its vocabulary.txt holds something other than integers.");
  } else {
    unsupported("with a vocabulary that the file does not hold");
  }
  if (tokens.size() >= special.size() && std::equal(special.begin(), special.end(), tokens.begin())) {
    tokens.erase(tokens.begin(), tokens.begin() + std::ssize(special));
  }
  if (tokens.empty()) unsupported("with an empty vocabulary");
  return tokens;
}

Layer integer_lookup(LayerBuilder& builder) {
  builder.ignore("vocabulary_size has_input_vocabulary");
  choice(builder, "vocabulary_dtype", {"int64"});
  choice(builder, "oov_method", {"floormod"});
  const Encoding encoding(builder, "int");
  const std::int64_t buckets = builder["num_oov_indices"].integer(1), unknown = builder["oov_token"].integer(-1);
  if (buckets < 0 || buckets > 1 << 20) builder["num_oov_indices"].refuse("an integer from 0 to 1048576");
  const bool has_mask = !builder["mask_token"].is_null();
  const std::int64_t mask_token = builder["mask_token"].integer(0);

  // The indices go to the mask, if it has one, then to the unknown tokens, and then to the vocabulary.
  const std::int64_t first_bucket = has_mask && encoding.keeps_indices() ? 1 : 0;
  Integers tokens(first_bucket, mask_token);
  tokens.insert(tokens.end(), buckets, unknown);
  const Tensor vocabulary = tensor(vocabulary_of(builder, tokens));
  const Tensor by_index = concatenate({tensor(tokens), vocabulary});
  const std::int64_t first = std::ssize(tokens), count = by_index.size();
  const std::int64_t most = builder["max_tokens"].count(count);
  const std::int64_t depth = builder["pad_to_max_tokens"].flag(false) ? most : count;
  if (builder["invert"].flag(false)) {
    return {.forward = [=](const Call& call) -> Outputs {
              const Tensor indices = cast(call.input(), int64), is_known = indices >= 0 && indices < count;
              return where(is_known, take(by_index, where(is_known, indices, 0), 0), unknown);
            },
            .autocasts = false};
  }
  const Tensor order = argsort(vocabulary), sorted = take(vocabulary, order, 0);
  const DType dtype = builder.writer().is_keras3() || encoding.keeps_indices() ? int64
                      : builder.uses_float64()                                 ? float64
                                                                               : float32;
  const auto forward = [=](const Call& call) -> Outputs {
    const Tensor x = cast(call.input(), int64);
    const Tensor place = minimum(searchsorted(sorted, x), sorted.size() - 1);
    const Tensor is_known = take(sorted, place, 0) == x;
    Tensor indices =
        where(is_known, take(order, place, 0) + first, buckets > 0 ? x % buckets + first_bucket : full_like(x, count));
    if (has_mask) indices = where(x == mask_token, encoding.keeps_indices() ? 0 : -1, indices);
    // With no index for unknown tokens, one of them is an error, as an index past the vocabulary is.
    if (buckets == 0) indices = where(indices < 0, indices, take(arange(count, int64), indices, 0));
    return encoding(indices, depth, dtype);
  };
  return {.forward = forward, .autocasts = false};
}

}  // namespace

LayerHandlers encoding_layers() {
  return {
      {"CategoryEncoding", category_encoding}, {"Discretization", discretization}, {"IntegerLookup", integer_lookup}};
}

}  // namespace tapegrad::importer::keras
