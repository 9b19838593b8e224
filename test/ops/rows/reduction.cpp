#include "ops/row.hpp"

namespace tapegrad::testing {
namespace {

using Reduce = Tensor (*)(const Tensor&, const Axes&, KeepDims);
using Locate = Tensor (*)(const Tensor&, Axis, KeepDims);

void add_rows(Rows& rows, const std::string& name, Reduce reduce, const std::string& torch,
              const std::vector<Sample>& more, const Refusal& refusal) {
  const KeepDims drop(false);
  rows.push_back({name,
                  [=](In x) { return reduce(x[0], Axes::all(), drop); },
                  "a." + torch + "()",
                  shapes({{}, {5, 7}, {2100}}) + more,
                  {refusal,
                   {[=] { return reduce(ones({2, 3}), 2, drop); }, "axis 2 is out of range for float32[2, 3]"},
                   {[=] { return reduce(ones({2, 3}), {1, -1}, drop); }, "twice"}}});
  rows.push_back({name + " over the last axis", [=](In x) { return reduce(x[0], -1, drop); }, "a." + torch + "(-1)",
                  shapes({{3}, {5, 37}, {0, 2}, {4, 1}}) + more});
  rows.push_back({name + " over the first axis, kept", [=](In x) { return reduce(x[0], 0, keepdims); },
                  "a." + torch + "(0, keepdim=True)", shapes({{3}, {70, 11}, {2, 0}}) + more});
  rows.push_back({name + " over axes apart", [=](In x) { return reduce(x[0], {2, 0}, drop); },
                  "a." + torch + "((0, 2))", shapes({{2, 3, 4}, {3, 1, 2, 5}})});
  rows.push_back(
      {name + " over no axes", [=](In x) { return reduce(x[0], {}, drop); }, "a.clone()", shapes({{}, {2, 3}})});
}

void add_rows(Rows& rows, const std::string& name, Locate along, Tensor (*flattened)(const Tensor&, KeepDims)) {
  const std::vector<Sample> samples =
      shapes({{3, 1}, {5, 37}, {2, 9, 3}}) + std::vector<Sample>{{integers({9, 9}, 0, 3)}};
  rows.push_back({name,
                  [=](In x) { return flattened(x[0], KeepDims(false)); },
                  "a." + name + "()",
                  samples + shapes({{}}),
                  {{[=] { return along(ones({2, 0}), 1, keepdims); }, "empty"}}});
  rows.push_back({name + " along an axis", [=](In x) { return along(x[0], 1, keepdims); },
                  "a." + name + "(1, keepdim=True)", samples});
}

Rows rows() {
  const std::vector<Sample> whole{
      {integers({9, 9}, 0, 256, uint8)}, {integers({3, 5}, -9, 9, int32)}, {booleans({2, 9})}};
  Rows rows;
  add_rows(rows, "sum", sum, "sum", whole + shapes({{0, 0}}), {[] { return sum(tensor(1.0), 0); }, "no axes"});
  add_rows(rows, "mean", mean, "mean", {}, {[] { return mean(ones({2}, int32)); }, "cast"});
  add_rows(rows, "max", max, "amax", whole, {[] { return max(ones({0, 2}), 0); }, "empty"});
  add_rows(rows, "min", min, "amin", whole, {[] { return min(ones({0})); }, "empty"});
  add_rows(rows, "argmax", argmax, argmax);
  add_rows(rows, "argmin", argmin, argmin);
  return rows;
}

const Family family("reduction", rows);

}  // namespace
}  // namespace tapegrad::testing
