#include "launch/copy.hpp"
#include "ops/op.hpp"

namespace tapegrad::detail {

bool may_fuse_rule() { return !is_recording() && !is_exporting(); }

Tensor mask(Tensor x, const Tensor& condition) { return where(condition, std::move(x), 0); }

void complete_tangents(const OpCall& call, std::span<Tensor> tangents) {
  for (std::size_t i = 0; i < tangents.size(); ++i) {
    if (tangents[i].defined()) continue;
    const ValueInfo& input = *OpCallAccess::inputs(call)[i].info;
    tangents[i] = has_derivatives(input.dtype)
                      ? kernel::repeated(call.name(), *input.shape, 0, input.dtype, input.device)
                      : call.input(i);
  }
}

Tensor sum_to_shape(const Tensor& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  const int lead = x.rank() - rank_of(shape);
  Axes axes;
  bool only_leading = true;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (axis >= lead && x.shape()[axis] == shape[axis - lead]) continue;
    axes.push_back(axis);
    only_leading &= axis < lead;
  }
  return with_shape(sum(x, axes, KeepDims(!only_leading)), shape);
}

}  // namespace tapegrad::detail
