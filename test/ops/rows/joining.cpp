#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Rows rows() {
  return {
      {"concatenate",
       [](In x) { return concatenate(x); },
       "torch.cat([a, b])",
       {{{{3}}, {{3}}}, {{{2, 3}}, {{0, 3}}}, {integers({2, 3}, 0, 9), integers({1, 3}, 0, 9)}},
       {{[] { return concatenate({}); }, "empty"},
        {[] { return concatenate({ones({2, 3}), ones({2, 4})}); }, "part 1 is float32[2, 4]"},
        {[] { return concatenate({ones({2, 3}), ones({3})}); }, "part 1 is float32[3]"},
        {[] { return concatenate({ones({2}), ones({2}, int32)}); }, "cast"},
        {[] { return concatenate({ones({}), ones({})}); }, "no axes"}}},
      {"concatenate along the last axis",
       [](In x) { return concatenate(x, -1); },
       "torch.cat([a, b, c, d], -1)",
       {{{{2, 3, 1}}, {{2, 3, 17}}, {{2, 3, 0}}, {{2, 3, 2}}}}},
  };
}

const Family family("joining", rows);

}  // namespace
}  // namespace tapegrad::testing
