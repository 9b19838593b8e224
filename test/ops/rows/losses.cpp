#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

std::vector<Sample> with_targets(const std::vector<Shape>& list) {
  std::vector<Sample> samples;
  samples.reserve(list.size());
  for (const Shape& shape : list) samples.push_back({{shape, {-4, 4}}, {shape, {0, 1}}});
  return samples;
}

Rows rows() {
  return {
      {"softmax_cross_entropy",
       [](In x) { return softmax_cross_entropy(x[0], x[1]); },
       "-(b * a.log_softmax(-1)).sum(-1)",
       with_targets({{3}, {4, 1}, {5, 10}, {2, 3, 37}, {0, 3}, {3, 0}}),
       {{[] { return softmax_cross_entropy(ones({2, 3}), ones({3})); }, "float32[2, 3] and float32[3]"},
        {[] { return softmax_cross_entropy(ones({2, 3}), ones({2}, int64)); }, "sparse_softmax_cross_entropy"},
        {[] { return softmax_cross_entropy(ones({3}), ones({3}, float64)); }, "cast"},
        {[] { return softmax_cross_entropy(ones({3}, int32), ones({3}, int32)); }, "int32[3]"},
        {[] { return softmax_cross_entropy(ones({}), ones({})); }, "rank 1"}}},
      {"sparse_softmax_cross_entropy",
       [](In x) { return sparse_softmax_cross_entropy(x[0], x[1]); },
       "F.cross_entropy(a.reshape(-1, a.shape[-1]), b.long().reshape(-1), reduction='none').reshape(b.shape)",
       {{{{3}}, integers({}, 0, 3)},
        {{{5, 10}}, integers({5}, 0, 10, uint8)},
        {{{2, 3, 37}}, integers({2, 3}, 0, 37, int32)},
        {{{0, 3}}, integers({0}, 0, 3)}},
       {{[] { return sparse_softmax_cross_entropy(ones({2, 3}), tensor({0, 3})); }, "label 3 is out of range"},
        {[] { return sparse_softmax_cross_entropy(ones({2, 3}), tensor({-1, 0})); }, "label -1 is out of range"},
        {[] { return sparse_softmax_cross_entropy(ones({1, 0}), tensor({0})); }, "0 classes"},
        {[] { return sparse_softmax_cross_entropy(ones({2, 3}), ones({2, 1}, int64)); }, "shape [2], not int64[2, 1]"},
        {[] { return sparse_softmax_cross_entropy(ones({2, 3}), ones({2})); }, "integers"},
        {[] { return sparse_softmax_cross_entropy(ones({3}, int32), tensor(0)); }, "int32[3]"},
        {[] { return sparse_softmax_cross_entropy(ones({}), tensor(0)); }, "rank 1"}}},
      {"sigmoid_cross_entropy",
       [](In x) { return sigmoid_cross_entropy(x[0], x[1]); },
       "F.binary_cross_entropy_with_logits(a, b, reduction='none')",
       with_targets({{}, {2, 0}, {3}, {5, 7}, {3, 9, 11}}),
       {{[] { return sigmoid_cross_entropy(ones({2, 1}), ones({2})); }, "float32[2, 1] and float32[2]"},
        {[] { return sigmoid_cross_entropy(ones({2}), ones({2}, boolean)); }, "cast"},
        {[] { return sigmoid_cross_entropy(ones({2}, int32), ones({2}, int32)); }, "int32[2]"}}},
  };
}

const Family family("losses", rows);

}  // namespace
}  // namespace tapegrad::testing
