#include "launch/rows.hpp"

#include <utility>

#include "core/block.hpp"
#include "launch/allocate.hpp"
#include "launch/backend.hpp"
#include "launch/copy.hpp"
#include "launch/reduce.hpp"

namespace tapegrad::kernel {
namespace {

Tensor exchange_with_last(const Tensor& x, int axis) {
  const int last = x.rank() - 1;
  if (axis == last) return x;
  Shape shape = x.shape();
  detail::Strides strides = detail::strides_of(x);
  std::swap(shape[axis], shape[last]);
  std::swap(strides[static_cast<std::size_t>(axis)], strides[static_cast<std::size_t>(last)]);
  return detail::make_view(x, shape, strides);
}

Tensor launch(std::string_view op, RowsTask task, std::int64_t length, const Shape& shape, RowInputs inputs) {
  const Tensor& x = **inputs.begin();
  if (x.size() == 0) return filled(op, shape, 0, x.dtype(), x.device());
  std::array<Tensor, 3> packed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    packed[i] = contiguous(op, *inputs.begin()[i]);
    task.inputs[i] = detail::data_of(packed[i]);
  }
  Tensor output = allocate(op, shape, x);
  task.output = detail::data_of(output);
  task.dtype = x.dtype();
  task.rows = x.size() / length;
  task.length = length;
  backend_of(x.device()).rows(task);
  return output;
}

}  // namespace

Tensor map_rows(std::string_view op, const RowsTask& task, RowInputs inputs) {
  const Shape& shape = (*inputs.begin())->shape();
  return launch(op, task, shape[-1], shape, inputs);
}

Tensor reduce_rows(std::string_view op, RowFunction function, RowInputs inputs) {
  const Tensor& x = **inputs.begin();
  return launch(op, {function}, x.shape()[-1], detail::without_axis(x.shape(), x.rank() - 1), inputs);
}

Tensor map_unit_rows(std::string_view op, RowFunction function, RowInputs inputs) {
  return launch(op, {function}, 1, (*inputs.begin())->shape(), inputs);
}

Tensor map_along(std::string_view op, RowFunction function, int axis, const Tensor& first, const Tensor& second) {
  const Tensor a = exchange_with_last(first, axis);
  if (!second.defined()) return exchange_with_last(map_rows(op, {function}, {&a}), axis);
  const Tensor b = exchange_with_last(second, axis);
  return exchange_with_last(map_rows(op, {function}, {&a, &b}), axis);
}

std::array<Tensor, 3> norm_gradients(std::string_view op, RowsTask task, RowInputs inputs, bool by_scale,
                                     bool by_offset) {
  const Tensor& x = **inputs.begin();
  const std::int64_t rows = detail::size_between(x.shape(), 0, x.rank() - 1);
  const Shape partial_shape{(rows + rows_per_partial_sum - 1) / rows_per_partial_sum, x.shape()[-1]};
  std::array<Tensor, 3> gradients;
  if (by_scale) task.partial_sums[0] = detail::data_of(gradients[1] = allocate(op, partial_shape, x));
  if (by_offset) task.partial_sums[1] = detail::data_of(gradients[2] = allocate(op, partial_shape, x));
  gradients[0] = map_rows(op, task, inputs);
  for (Tensor* sums : {&gradients[1], &gradients[2]}) {
    if (sums->defined()) *sums = reduce(op, Reduction::sum, *sums, detail::AxisSet::only(0), false);
  }
  return gradients;
}

}  // namespace tapegrad::kernel
