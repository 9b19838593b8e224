#include "kernel/gemm.hpp"

#include "core/block.hpp"
#include "kernel/backend.hpp"
#include "kernel/copy.hpp"
#include "kernel/tasks.hpp"

namespace tapegrad::kernel {
namespace {

Shape batch_shape(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

Matrix matrix_of(const Tensor& x) {
  const detail::Strides strides = detail::strides_of(x);
  const std::size_t rank = x.shape().size();
  return {detail::data_of(x), strides[rank - 2], strides[rank - 1]};
}

// Where each matrix of `x` starts, once its leading axes are broadcast to `batch`.
detail::pool::Vector<std::int64_t> offsets_of(const Tensor& x, const Shape& batch) {
  const detail::Strides strides = detail::broadcast_strides(batch_shape(x), detail::strides_of(x), batch);
  detail::pool::Vector<std::int64_t> offsets{0};
  offsets.reserve(static_cast<std::size_t>(detail::size_of(batch)));
  for (std::size_t axis = batch.size(); axis-- > 0;) {
    const std::size_t known = offsets.size();
    for (std::int64_t step = 1; step < batch[axis]; ++step) {
      for (std::size_t i = 0; i < known; ++i) offsets.push_back(offsets[i] + step * strides[axis]);
    }
  }
  return offsets;
}

}  // namespace

Tensor gemm(std::string_view op, const Tensor& a, const Tensor& b, const Tensor& bias) {
  const bool plain = a.rank() == 2 && b.rank() == 2;
  const Shape batch = plain ? Shape() : detail::broadcast(batch_shape(a), batch_shape(b)).value_or(Shape{});
  Shape shape = batch;
  shape.push_back(a.shape()[-2]);
  shape.push_back(b.shape()[-1]);
  Tensor c = allocate(op, shape, a);
  if (c.size() == 0) return c;
  if (a.shape()[-1] == 0) {
    copy_into(c, bias.defined() ? bias : filled(op, {}, 0, a.dtype(), a.device()));
    return c;
  }

  const Tensor packed_bias = bias.defined() ? contiguous(op, bias) : Tensor();
  GemmTask task{a.dtype(),
                {shape[-2], shape[-1], a.shape()[-1], matrix_of(a), matrix_of(b), detail::data_of(c), shape[-1],
                 bias.defined() ? detail::data_of(packed_bias) : nullptr}};
  detail::pool::Vector<std::int64_t> a_offsets, b_offsets;
  if (b.rank() == 2 && detail::is_contiguous(a)) {
    // Matrices that follow one another and share their right operand are one tall matrix.
    task.first.m *= detail::size_of(batch);
    task.first.a = {task.first.a.data, task.first.k, 1};
  } else if (detail::size_of(batch) > 1) {
    a_offsets = offsets_of(a, batch);
    b_offsets = offsets_of(b, batch);
    task.batch = detail::size_of(batch);
    task.a_offsets = a_offsets.data();
    task.b_offsets = b_offsets.data();
  }
  backend_of(a.device()).gemm(task);
  return c;
}

void add_product(const Tensor& total, const Tensor& a, const Tensor& b) {
  const std::int64_t columns = b.shape()[1];
  backend_of(a.device())
      .gemm({a.dtype(),
             {a.shape()[0], columns, a.shape()[1], matrix_of(a), matrix_of(b), detail::data_of(total), columns, nullptr,
              /*accumulate=*/true}});
}

}  // namespace tapegrad::kernel
