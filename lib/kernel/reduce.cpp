#include "kernel/reduce.hpp"

#include "core/block.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"
#include "kernel/layout.hpp"

namespace tapegrad::kernel {
namespace {

// Reduces `x` as it lies in memory, and gives the result with the reduced axes kept.
Tensor reduce_permuted(std::string_view op, Reduction reduction, const Tensor& x, detail::AxisSet axes,
                       const AxisOrder& order) {
  const Shape stored = in_order(x.shape(), order);
  detail::AxisSet stored_axes;
  for (std::size_t place = 0; place < x.shape().size(); ++place) {
    if (axes.contains(static_cast<int>(order[place]))) stored_axes.insert(static_cast<int>(place));
  }
  const Tensor as_stored = detail::make_view(x, stored, detail::row_major_strides(stored));
  const Tensor result = reduce(op, reduction, as_stored, stored_axes, true);
  const detail::Strides result_strides = detail::strides_of(result);
  detail::Strides strides{};
  for (std::size_t place = 0; place < stored.size(); ++place) strides[order[place]] = result_strides[place];
  return contiguous(op, detail::make_view(result, detail::reduced(x.shape(), axes, true), strides));
}

}  // namespace

Tensor reduce(std::string_view op, Reduction reduction, const Tensor& x, detail::AxisSet axes, bool keep_axes) {
  const Shape result_shape = detail::reduced(x.shape(), axes, keep_axes);
  const bool positions = reduction == Reduction::argmax || reduction == Reduction::argmin;
  const DType dtype = positions ? int64 : x.dtype();
  if (x.size() == 0) return filled(op, result_shape, reduction == Reduction::product ? 1 : 0, dtype, x.device());
  if (detail::reduced_count(x.shape(), axes) == 1) {
    if (positions) return filled(op, result_shape, 0, dtype, x.device());
    return detail::make_contiguous_view(contiguous(op, x), result_shape);
  }

  // A position over several axes counts in row-major order.
  if (const auto order = permutation_of(x); order && (!positions || axes.list().size() == 1)) {
    return detail::make_contiguous_view(reduce_permuted(op, reduction, x, axes, *order), result_shape);
  }

  // Each run of neighbouring axes takes one pass, from the outermost, which vectorizes best.
  Tensor partial = contiguous(op, x);
  Shape shape = x.shape();
  const int rank = x.rank();
  for (int first = 0; first < rank; ++first) {
    if (!axes.contains(first) || shape[first] == 1) continue;
    int last = first;
    while (last < rank && (axes.contains(last) || shape[last] == 1)) ++last;
    ReduceTask task{reduction,
                    x.dtype(),
                    detail::data_of(partial),
                    nullptr,
                    detail::size_between(shape, 0, first),
                    detail::size_between(shape, first, last),
                    detail::size_between(shape, last, rank)};
    for (int axis = first; axis < last; ++axis) shape[axis] = 1;
    const bool done = task.outer * task.inner == detail::size_of(result_shape);
    Tensor output = allocate(op, done ? result_shape : shape, dtype, x.device());
    task.output = detail::data_of(output);
    backend_of(x.device()).reduce(task);
    partial = std::move(output);
  }
  return partial;
}

}  // namespace tapegrad::kernel
