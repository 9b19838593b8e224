#include "import/tensorflow/ops/windows.hpp"

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/padding.hpp>
#include <tapegrad/ops/view.hpp>

#include "core/checks.hpp"
#include "ops/window_plan.hpp"

namespace tapegrad::importer::tensorflow {

using detail::fail;

bool has_channels_first(const Node& node) {
  const std::string format = node.text("data_format", "NHWC");
  if (format == "NCHW" || format == "NCDHW" || format == "CHANNELS_FIRST") return true;
  if (format == "NHWC" || format == "NDHWC" || format == "CHANNELS_LAST") return false;
  unsupported("with data_format " + format);
}

Sliding::Sliding(const Node& node, int rank)
    : op_(node.op), rank_(rank), channels_first_(has_channels_first(node)), padding_(read_padding(node)) {}

Padding Sliding::read_padding(const Node& node) const {
  const std::string rule = node.text("padding");
  if (rule == "VALID") return Padding::valid;
  if (rule == "SAME") return Padding::same;
  if (rule != "EXPLICIT") unsupported("with padding " + rule);
  const Integers amounts = node.integers("explicit_paddings");
  if (std::ssize(amounts) != 2 * (rank_ + 2)) {
    fail<ValueError>(op_, "explicit_paddings needs a pair for each of ", rank_ + 2, " axes, not ", amounts.size(),
                     " numbers.");
  }
  std::vector<PadWidth> sides;
  for (std::size_t axis = 0; axis < amounts.size() / 2; ++axis) {
    const PadWidth pair{amounts[2 * axis], amounts[2 * axis + 1]};
    if (axis >= (channels_first_ ? 2U : 1U) && std::ssize(sides) < rank_) {
      sides.push_back(pair);
    } else if (pair.before != 0 || pair.after != 0) {
      fail<ValueError>(op_, "explicit_paddings must be 0 for the batch and the channels.");
    }
  }
  return sides;
}

Tensor Sliding::to_last(const Tensor& x) const {
  if (x.rank() != rank_ + 2) fail<ShapeError>(op_, "needs images with ", rank_ + 2, " axes, not ", x, ".");
  return channels_first_ ? moveaxis(x, 1, -1) : x;
}

Tensor Sliding::from_last(const Tensor& y) const { return channels_first_ ? moveaxis(y, -1, 1) : y; }

Shape Sliding::to_last(std::string_view role, const Shape& list) const {
  if (std::ssize(list) != rank_ + 2) {
    fail<ValueError>(op_, role, " needs a number for each of ", rank_ + 2, " axes, not ", list, ".");
  }
  if (!channels_first_) return list;
  Shape moved = list;
  for (int axis = 1; axis <= rank_; ++axis) moved[axis] = list[axis + 1];
  moved[-1] = list[1];
  return moved;
}

Shape Sliding::spatial(std::string_view role, const Shape& list) const {
  if (list.empty()) return Integers(static_cast<std::size_t>(rank_), 1);
  const Shape moved = to_last(role, list);
  if (moved[0] != 1 || moved[-1] != 1) {
    fail<ValueError>(op_, role, " must be 1 for the batch and the channels, not ", list, ".");
  }
  return {moved.begin() + 1, moved.end() - 1};
}

Tensor Sliding::patches(const Tensor& x, const Shape& size, const Shape& stride, const Shape& dilation,
                        Scalar fill) const {
  kernel::Windows windows = detail::WindowPlan(op_, x, size, stride, padding_, dilation).over_input();
  // One more element at the end of each axis stands for all of its padding.
  std::vector<PadWidth> widths(static_cast<std::size_t>(x.rank()), {.after = 1});
  widths.front() = widths.back() = {};
  Tensor taken = pad(x, widths, {.value = fill});
  Axes places, taps;
  Shape shape{x.shape()[0]};
  for (int axis = 0; axis < rank_; ++axis) {
    const kernel::WindowAxis& along = windows.spatial(axis);
    const Tensor index = expand_dims(arange(along.output, int64) * along.stride - along.before, 1) +
                         arange(along.size, int64) * along.dilation;
    taken = take(taken, where(index >= 0 && index < along.input, index, along.input), 2 * axis + 1);
    taps.push_back(2 * axis + 2);
    places.push_back(rank_ + axis + 1);
    shape.push_back(along.output);
  }
  shape.push_back(detail::checked_size(op_, size));
  shape.push_back(x.shape()[-1]);
  return reshape(moveaxis(taken, taps, places), shape);
}

}  // namespace tapegrad::importer::tensorflow
