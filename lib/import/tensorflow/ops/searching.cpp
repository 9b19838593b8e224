// Ops that find elements by their values.
#include <algorithm>
#include <limits>
#include <map>

#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/searching.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/sorting.hpp>

#include "import/tensorflow/op_table.hpp"
#include "ops/op.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using detail::fail;

Results top(const Tensor& x, std::int64_t k, DType index_dtype, TopKOptions options = {}) {
  const TopKResult found = top_k(x, k, options);
  return {found.values, cast(found.indices, index_dtype)};
}

// A row with a score that is not finite, or with no such class, is a miss. Ties at the boundary are all hits.
Tensor in_top(const Tensor& scores, const Tensor& targets, std::int64_t k) {
  if (scores.rank() != 2 || targets.shape() != Shape{scores.shape()[0]}) {
    fail<ShapeError>("InTopK", targets, " is not a class for each row of ", scores, ".");
  }
  const Tensor known = logical_and(targets >= 0, targets < scores.shape()[1]);
  const Tensor own = take_along_axis(scores, expand_dims(where(known, targets, 0), 1));
  return logical_and(logical_and(known, all(isfinite(scores), 1)), sum(scores > own, 1) < k);
}

Tensor nth_element(const Tensor& x, std::int64_t n, bool from_largest) {
  if (n < 0) fail<ValueError>("NthElement", "n is ", n, ", which is negative.");
  const Tensor nth = slice(top_k(stop_gradient(x), n + 1, {.largest = from_largest}).values, ellipsis(), range(n, {}));
  if (!is_floating(x.dtype())) return squeeze(nth, -1);
  // Taken again as the greatest of its equals, so that they share the gradient.
  return max(where(logical_or(x == nth, isnan(nth)), x, -std::numeric_limits<double>::infinity()), -1);
}

// The distinct slices along `axis` in order of appearance, which of them each slice is, and how often each occurs.
Results distinct_slices(const Tensor& x, Axis axis, DType index_dtype) {
  const Tensor rows = moveaxis(x, axis, 0);
  const Integers codes = unique_inverse(stop_gradient(rows)).inverse_indices.to_vector<std::int64_t>();
  const auto width = static_cast<std::size_t>(detail::size_between(rows.shape(), 1, rows.rank()));
  const auto before = [](std::span<const std::int64_t> a, std::span<const std::int64_t> b) {
    return std::ranges::lexicographical_compare(a, b);
  };
  std::map<std::span<const std::int64_t>, std::size_t, decltype(before)> numbers;
  Integers firsts;
  Integers counts;
  Integers inverse = zeros({rows.shape()[0]}, int64).to_vector<std::int64_t>();
  for (std::size_t row = 0; row < inverse.size(); ++row) {
    const auto [entry, is_new] = numbers.try_emplace(std::span(codes).subspan(row * width, width), firsts.size());
    if (is_new) {
      firsts.push_back(static_cast<std::int64_t>(row));
      counts.push_back(0);
    }
    ++counts[entry->second];
    inverse[row] = static_cast<std::int64_t>(entry->second);
  }
  return {take(x, tensor(firsts), axis), tensor(inverse, index_dtype), tensor(counts, index_dtype)};
}

auto bind_unique(const Node& node) {
  return [dtype = node.dtype("out_idx", int32)](Inputs in) {
    const Integers axes = in.size() > 1 ? in.integers(1) : Integers();
    if (axes.empty() ? in[0].rank() != 1 : axes.size() > 1) {
      fail<ShapeError>("Unique", "needs a vector, or else one axis, but has ", in[0], " and ", axes.size(), " axes.");
    }
    return distinct_slices(in[0], axes.empty() ? 0 : axes[0], dtype);
  };
}

}  // namespace

Handlers searching_handlers() {
  return {
      {"Where", [](Inputs in) { return stack(nonzero(in[0]), 1); }},
      {"UnravelIndex",
       [](Inputs in) {
         const Shape shape = in.shape(1);
         Tensor rest = cast(in[0], int64);
         if (any(logical_or(rest < 0, rest >= detail::checked_size("UnravelIndex", shape))).item<bool>()) {
           fail<IndexError>("UnravelIndex", "an index is outside ", shape, ".");
         }
         std::vector<Tensor> coordinates(shape.size());
         for (std::size_t axis = shape.size(); axis-- > 0;) {
           coordinates[axis] = remainder(rest, shape[axis]);
           rest = floor_divide(rest, shape[axis]);
         }
         return cast(stack(coordinates), in[0].dtype());
       }},

      {"TopK",
       [](const Node& node) { return [k = node.integer("k")](Inputs in) { return top(in[0], k, int32); }; },
       {.outputs = "values indices"}},
      {"TopKV2",
       [](const Node& node) {
         return [dtype = node.dtype("index_type", int32)](Inputs in) { return top(in[0], in.integer(1), dtype); };
       },
       {.outputs = "values indices"}},
      {"ApproxTopK",
       [](const Node& node) {
         if (!node.flag("aggregate_to_topk", true)) unsupported("without aggregate_to_topk");
         const TopKOptions options{.axis = node.integer("reduction_dimension", -1),
                                   .largest = node.flag("is_max_k", true)};
         return [options, k = node.integer("k")](Inputs in) { return top(in[0], k, int32, options); };
       },
       {.outputs = "values indices"}},
      {"InTopK",
       [](const Node& node) { return [k = node.integer("k")](Inputs in) { return in_top(in[0], in[1], k); }; }},
      {"InTopKV2", [](Inputs in) { return in_top(in[0], in[1], in.integer(2)); }},
      {"NthElement",
       [](const Node& node) {
         return
             [reverse = node.flag("reverse", false)](Inputs in) { return nth_element(in[0], in.integer(1), reverse); };
       }},

      {"Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2",
       [](const Node& node) { return bind_unique(node); },
       {.outputs = "y idx count"}},
      {"ListDiff",
       [](const Node& node) {
         return [dtype = node.dtype("out_idx", int32)](Inputs in) -> Results {
           if (in[0].rank() != 1) fail<ShapeError>("ListDiff", "needs a vector, not ", in[0], ".");
           const Tensor kept = nonzero(logical_not(isin(in[0], in[1])))[0];
           return {take(in[0], kept, 0), cast(kept, dtype)};
         };
       },
       {.outputs = "out idx"}},
      {"LowerBound UpperBound",
       [](const Node& node) {
         return [right = node.op == "UpperBound", dtype = node.dtype("out_type", int32)](Inputs in) {
           return cast(searchsorted(in[0], in[1], {.right = right}), dtype);
         };
       }},
  };
}

}  // namespace tapegrad::importer::tensorflow
