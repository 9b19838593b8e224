#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Rows rows() {
  return {
      {"softmax",
       [](In x) { return softmax(x[0]); },
       "a.softmax(-1)",
       shapes({{1}, {5, 10}, {2, 3, 37}, {0, 3}, {3, 0}}),
       {{[] { return softmax(ones({2}, int32)); }, "int32[2]"}, {[] { return softmax(ones({2}), 1); }, "axis 1"}}},
      {"softmax along the first axis", [](In x) { return softmax(x[0], 0); }, "a.softmax(0)",
       shapes({{4, 3}, {9, 2, 3}})},
  };
}

const Family family("softmax", rows);

}  // namespace
}  // namespace tapegrad::testing
