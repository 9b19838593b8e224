// Reductions over the slices that share an id, and counts of values in bins.
#include <tapegrad/ops/segment.hpp>

#include <algorithm>
#include <cmath>

#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/searching.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/exporting.hpp"
#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/integer_types.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

enum class Combine : std::uint8_t { sum, mean, sum_over_root, prod, max, min };

Tensor flat(const Tensor& x) { return reshape(x, {x.size()}); }
bool has_negative(const Tensor& x) { return any(x < 0).item<bool>(); }

// An empty segment's greatest and least are the two `limits`.
Tensor combined(Combine how, const Tensor& x, const Tensor& ids, std::int64_t count,
                const std::pair<Scalar, Scalar>& limits = {0, 0}) {
  const auto sizes = [&](const Tensor& result) {
    Shape column{count};
    while (column.size() < result.shape().size()) column.push_back(1);
    return reshape(segment_sum(ones_like(ids), ids, count), column);
  };
  if (how == Combine::prod) return segment_prod(x, ids, count);
  if (how == Combine::max || how == Combine::min) {
    const Tensor extremes = how == Combine::max ? segment_max(x, ids, count) : segment_min(x, ids, count);
    return where(sizes(extremes) == 0, how == Combine::max ? limits.first : limits.second, extremes);
  }
  Tensor sums = segment_sum(x, ids, count);
  if (how == Combine::sum) return sums;
  const Tensor divisors = unchecked_cast(maximum(sizes(sums), 1), sums.dtype());
  if (how == Combine::sum_over_root) return sums / sqrt(divisors);
  return is_floating(sums.dtype()) ? sums / divisors : truncated_quotient(sums, divisors);
}

// The segments that sorted ids call for.
std::int64_t count_of_sorted(const Integers& ids) {
  if (!std::ranges::is_sorted(ids)) {
    fail<ValueError>("segment ids", "they must not fall. Sort them, or use an unsorted segment op.");
  }
  return ids.empty() ? 0 : std::clamp<std::int64_t>(ids.back(), 0, INT64_MAX - 1) + 1;
}

template <Combine How>
constexpr auto sorted = [](const Node& node) {
  return ordering(node, How == Combine::sum ? 0 : 1, [type = operand_type(node)](Inputs in) {
    return wrapped(combined(How, in[0], in[1], count_of_sorted(in.integers(1))), type);
  });
};

template <Combine How>
constexpr auto unsorted = [](const Node& node) {
  return ordering(node, How == Combine::sum ? 0 : 1, [type = operand_type(node)](Inputs in) {
    Tensor x = in[0];
    Tensor ids = in[1];
    const std::int64_t count = in.integer(2);
    // An export's shapes cannot depend on the ids, so the rows that are dropped go to one more segment.
    if (detail::is_exporting() && count >= 0 && count < INT64_MAX) {
      ids = cast(ids, int64);
      ids = where(ids < 0, count, where(ids < count, ids, count + 1));
      return wrapped(combined(How, x, ids, count + 1, limits_of(type))[range(0, count)], type);
    }
    if (has_negative(ids)) {
      const Tensor kept = expand_dims(ids >= 0);
      x = boolean_mask(expand_dims(x), kept);
      ids = boolean_mask(expand_dims(ids), kept);
    }
    return wrapped(combined(How, x, ids, count, limits_of(type)), type);
  });
};

// The inputs are the data, which of its rows to take, their ids, and perhaps the count of segments.
template <Combine How>
constexpr auto sparse = [](const Node& node) {
  return [type = operand_type(node)](Inputs in) {
    if (has_negative(in[1])) fail<IndexError>("sparse segments", "the indices ", in[1], " must not be negative.");
    const std::int64_t count = in.size() > 3 ? in.integer(3) : count_of_sorted(in.integers(2));
    return wrapped(combined(How, take(in[0], in[1], 0), in[2], count), type);
  };
};

// Which row of the result each value is counted in. Without `of_values`, the result is a vector.
struct Rows {
  Tensor of_values = {};
  std::int64_t count = 1;
};

// Values past the last bin are dropped. Weights that are empty only give the dtype.
Tensor bin_counts(const Rows& rows, const Tensor& values, std::int64_t bins, const Tensor& weights, bool binary) {
  const Tensor bin = cast(flat(values), int64);
  const Tensor row = rows.of_values.defined() ? cast(flat(rows.of_values), int64) : zeros_like(bin);
  if (has_negative(bin) || has_negative(row)) fail<ValueError>("bincount", "values and rows must not be negative.");
  const Tensor kept = bin < bins;
  const Tensor terms = weights.size() == 0 || binary ? ones(bin.shape(), weights.dtype()) : flat(weights);
  Tensor counts = scatter_nd(boolean_mask(stack({row, bin}, 1), kept), boolean_mask(terms, kept), {rows.count, bins});
  if (binary) counts = minimum(counts, 1);
  return rows.of_values.defined() ? counts : squeeze(counts, 0);
}

Rows dense_rows(Inputs in) {
  if (in[0].rank() < 2) return {};
  const std::int64_t count = in[0].shape()[0];
  return {broadcast_to(expand_dims(arange(count, int64), 1), in[0].shape()), count};
}

Rows sparse_rows(Inputs in) {
  const Integers shape = in.integers(2);
  return shape.size() < 2 ? Rows{} : Rows{slice(in[0], all(), 0), shape[0]};
}

Rows ragged_rows(Inputs in) {
  const Tensor ends = slice(in[0], range(1, {}));
  return {searchsorted(ends, arange(in[1].size(), ends.dtype()), {.right = true}), ends.size()};
}

// The last two inputs are the count of bins and the weights.
template <Rows (*RowsOf)(Inputs), std::size_t Values>
constexpr auto counting = [](const Node& node) {
  return [binary = node.flag("binary_output", false)](Inputs in) {
    return bin_counts(RowsOf(in), in[Values], in.integer(in.size() - 2), in[in.size() - 1], binary);
  };
};

// Values outside the range count in the nearest bin.
Tensor histogram(const Tensor& values, const Tensor& ends, std::int64_t bins, DType dtype) {
  if (ends.shape() != Shape{2} || bins < 1 || !(slice(ends, 0) < slice(ends, 1)).item<bool>()) {
    fail<ValueError>("histogram", "needs a range of two rising values and at least one bin, not ", ends, " and ", bins,
                     ".");
  }
  if (any(values != values).item<bool>()) fail<ValueError>("histogram", "the values must not contain NaN.");
  const Tensor low = slice(ends, 0);
  const Tensor width = cast(slice(ends, 1) - low, float64) / static_cast<double>(bins);
  const Tensor bin = unchecked_cast(cast(maximum(values, low) - low, float64) / width, int64);
  return bin_counts({}, minimum(bin, bins - 1), bins, zeros({0}, dtype), false);
}

Kernel bind_bucketize(const Node& node) {
  const std::vector<double> listed = node.reals("boundaries");
  if (!std::ranges::is_sorted(listed)) unsupported("with boundaries that are not sorted");
  return [boundaries = tensor(listed)](Inputs in) {
    const Tensor x = is_floating(in[0].dtype()) ? in[0] : cast(in[0], float32);
    return cast(searchsorted(cast(boundaries, x.dtype()), x, {.right = true}), int32);
  };
}

}  // namespace

Handlers segment_handlers() {
  return {
      {"SegmentSum", sorted<Combine::sum>, {.partwise = true}},
      {"SegmentMean", sorted<Combine::mean>, {.partwise = true}},
      {"SegmentProd", sorted<Combine::prod>},
      {"SegmentMax", sorted<Combine::max>},
      {"SegmentMin", sorted<Combine::min>},
      {"UnsortedSegmentSum SegmentSumV2", unsorted<Combine::sum>, {.partwise = true}},
      {"UnsortedSegmentProd SegmentProdV2", unsorted<Combine::prod>},
      {"UnsortedSegmentMax SegmentMaxV2", unsorted<Combine::max>},
      {"UnsortedSegmentMin SegmentMinV2", unsorted<Combine::min>},
      {"SparseSegmentSum SparseSegmentSumWithNumSegments", sparse<Combine::sum>},
      {"SparseSegmentMean SparseSegmentMeanWithNumSegments", sparse<Combine::mean>},
      {"SparseSegmentSqrtN SparseSegmentSqrtNWithNumSegments", sparse<Combine::sum_over_root>},

      {"Bincount", [](Inputs in) { return bin_counts({}, in[0], in.integer(1), in[2], false); }},
      {"DenseBincount", counting<dense_rows, 0>},
      {"SparseBincount", counting<sparse_rows, 1>},
      {"RaggedBincount", counting<ragged_rows, 1>},
      {"HistogramFixedWidth",
       [](const Node& node) {
         return
             [dtype = node.dtype("dtype", int32)](Inputs in) { return histogram(in[0], in[1], in.integer(2), dtype); };
       }},
      {"Bucketize", [](const Node& node) { return bind_bucketize(node); }},
  };
}

}  // namespace tapegrad::importer::tensorflow
