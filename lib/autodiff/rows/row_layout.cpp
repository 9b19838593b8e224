#include "autodiff/rows/row_layout.hpp"

#include "ops/axis_rules.hpp"

namespace tapegrad::detail {
namespace {

std::int64_t size_after(int axis, const Shape& shape) { return size_between(shape, axis + 1, rank_of(shape)); }

RowLayout carried(const OpCall& call, std::size_t input, std::size_t output, RowLayout layout, std::int64_t rows) {
  const OpDefinition& op = OpCallAccess::op(call);
  if (layout == RowLayout::mixed() || !has_axis_rule(op)) return RowLayout::mixed();
  const Shape& from = call.input_shape(input);
  const Shape& to = call.output_shape(output);
  if (op.elementwise && from == to) return layout;

  const int axis = layout.axis_in(from, rows);
  const int landing = landing_axis(call, input, axis == mixes ? 0 : axis);  // a reshape needs no axis
  if (landing == keeps_order) return layout;
  if (axis == mixes || landing == mixes || to[landing] != from[axis]) return RowLayout::mixed();
  return {layout.stride / size_after(axis, from) * size_after(landing, to)};
}

}  // namespace

RowLayout RowLayout::along(int axis, const Shape& shape, std::int64_t rows) {
  return size_of(shape) == 0 ? none() : RowLayout{shape[axis] / rows * size_after(axis, shape)};
}

int RowLayout::axis_in(const Shape& shape, std::int64_t rows) const {
  std::int64_t inner = 1;
  for (int axis = rank_of(shape); axis-- > 0 && stride > 0 && stride % inner == 0;) {
    inner *= shape[axis];
    if (inner % (stride * rows) == 0) return axis;
  }
  return mixes;
}

RowLayout merged(RowLayout a, RowLayout b) {
  if (a == RowLayout::none()) return b;
  return b == RowLayout::none() || a == b ? a : RowLayout::mixed();
}

int landing_axis(const OpCall& call, std::size_t input, int axis) {
  const OpDefinition& op = OpCallAccess::op(call);
  return (op.elementwise ? broadcast_axis : op.output_axis)(call, input, axis);
}

RowLayout output_layout(const OpCall& call, std::size_t output, std::span<const RowLayout> inputs, std::int64_t rows) {
  RowLayout layout;
  if (size_of(call.output_shape(output)) == 0) return layout;
  for (std::size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input] != RowLayout::none()) layout = merged(layout, carried(call, input, output, inputs[input], rows));
  }
  return layout;
}

}  // namespace tapegrad::detail
