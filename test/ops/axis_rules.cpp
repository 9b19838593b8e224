// Wherever the ops of a row of the table claim to keep the entries along an axis apart, changing one entry must leave
// the results of the others as they were.
#include "autodiff/rows/row_tracker.hpp"
#include "ops/cases.hpp"

namespace tapegrad::testing {
namespace {

using detail::RowLayout;

// `x` with its entry `to` along `axis` replaced by the entry `from`, which keeps it in the op's domain.
Tensor with_entry_repeated(const Tensor& x, int axis, std::int64_t from, std::int64_t to) {
  return put(x, tensor({to}), take(x, tensor({from}), axis), axis);
}

// Follows `axis` of the inputs at `places`, and says whether anything was claimed.
bool check_claim(const Function& f, In inputs, const std::vector<std::size_t>& places, int axis) {
  const std::int64_t rows = inputs[places[0]].shape()[axis];
  Tensor y;
  RowLayout layout;
  {
    const GradientTape without_fused_kernels;
    detail::RowTracker tracker(rows);
    for (const std::size_t i : places) tracker.set_layout(inputs[i], RowLayout::along(axis, inputs[i].shape(), rows));
    y = f(inputs);
    layout = tracker.lost_track() ? RowLayout::mixed() : tracker.layout_of(y);
  }
  if (layout == RowLayout::mixed()) return false;

  INFO("along axis " << axis << " of input " << places[0] << " and " << places.size() - 1 << " more");
  for (const std::int64_t changed : {std::int64_t{0}, rows - 1}) {
    Tensors moved = inputs;
    for (const std::size_t i : places) moved[i] = with_entry_repeated(inputs[i], axis, rows - 1 - changed, changed);
    const Tensor place = reshape(arange(y.size(), int64), y.shape());
    const Tensor may_change =
        layout == RowLayout::none() ? place < 0 : floor_divide(place, layout.stride) % rows == changed;
    const Tensor before = cast(y, float64), after = cast(f(moved), float64);
    CHECK(all(may_change || before == after || abs(after - before) <= 1e-11 * (1 + abs(before))).item<bool>());
  }
  return true;
}

int check_claims(const Function& f, In inputs) {
  int claims = 0;
  for (std::size_t first = 0; first < inputs.size(); ++first) {
    const Tensor& x = inputs[first];
    for (int axis = 0; x.size() > 0 && x.size() < 1000 && axis < x.rank(); ++axis) {
      if (x.shape()[axis] < 2) continue;
      std::vector<std::size_t> alike;
      for (std::size_t i = first; i < inputs.size(); ++i) {
        const Tensor& other = inputs[i];
        if (other.size() > 0 && other.rank() > axis && other.shape()[axis] == x.shape()[axis]) alike.push_back(i);
      }
      claims += check_claim(f, inputs, {first}, axis) ? 1 : 0;
      if (alike.size() > 1) claims += check_claim(f, inputs, alike, axis) ? 1 : 0;
    }
  }
  return claims;
}

TEST_CASE("ops keep apart what their axis rules say they do") {
  int claims = 0;
  for_each_sample([&](const Case& c) {
    claims += check_claims(c.row.call, c.inputs);
    const Tensor y = c.row.call(c.inputs);
    if (!floating(y)) return;
    // The same for the ops that only derivatives run.
    for (const std::size_t place : floating_places(c.inputs)) {
      INFO("the gradient by input " << place);
      const auto gradient = [&](In cotangent) {
        return reverse_mode(c.row.call, c.inputs, cotangent[0], {place})[place];
      };
      claims += check_claims(gradient, {cotangent_of(c.row, y.shape())});
    }
  });
  CHECK(claims > 0);
}

}  // namespace
}  // namespace tapegrad::testing
