#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

Row dividing_row(const std::string& name, Tensor (*function)(const Operand&, const Operand&), std::string torch) {
  Row row = binary_row(name, function, std::move(torch), {-9, 9}, positive);
  row.samples.push_back({{{20}, {-9, 9}}, {{20}, {-3, -0.3}}});
  row.refusals.push_back({[=] { return function(tensor({1, 2}), tensor({1, 0})); }, "division by zero"});
  row.refusals.push_back({[=] { return function(ones({2}, uint8), 0); }, "division by zero"});
  return row;
}

Rows rows() {
  return {
      binary_row("add", add, "a + b"),
      binary_row("subtract", subtract, "a - b"),
      binary_row("multiply", multiply, "a * b"),
      binary_row("absorbing_multiply", absorbing_multiply, "a * b", {}, {}, false),
      binary_row("divide", divide, "a / b", {}, positive, false),
      dividing_row("floor_divide", floor_divide, "torch.floor_divide(a.detach(), b.detach())"),
      dividing_row("remainder", remainder, "torch.remainder(a, b)"),
      binary_row("maximum", maximum, "torch.maximum(a, b)"),
      binary_row("minimum", minimum, "torch.minimum(a, b)"),
      unary_row("negative", negative, "-a", {}, true),
      unary_row("square", square, "a * a", {}, true),
      {"divide with numbers",
       [](In x) { return 3 / x[0] - x[0] / 0.7 + 2 * (1.5 - x[0]); },
       "3 / a - a / 0.7 + 2 * (1.5 - a)",
       unary_samples(positive),
       {{[] { return ones({2}, int32) / 2; }, "floor_divide"}}},
  };
}

const Family family("arithmetic", rows);

}  // namespace
}  // namespace tapegrad::testing
