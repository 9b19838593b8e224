#include "launch/gemm.hpp"

#include <algorithm>

#include "core/block.hpp"
#include "launch/allocate.hpp"
#include "launch/backend.hpp"
#include "launch/copy.hpp"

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

// The products of all stretches but the last are one batch, and a reduction adds them up.
void multiply_in_stretches(std::string_view op, const GemmTask& task, std::int64_t length, Device device) {
  const auto& [m, n, k, a, b, c, c_stride, bias, accumulate] = task.first;
  const std::int64_t whole = (k - 1) / length;
  const std::int64_t size = task.batch * m * n;
  const Tensor partial = allocate(op, {whole + 1, size}, float32, device);
  const Backend& backend = backend_of(device);

  detail::pool::Vector<std::int64_t> a_offsets, b_offsets;
  for (std::int64_t start = 0; start < whole * length; start += length) {
    for (std::int64_t member = 0; member < task.batch; ++member) {
      a_offsets.push_back((task.batch > 1 ? task.a_offsets[member] : 0) + start * a.column_stride);
      b_offsets.push_back((task.batch > 1 ? task.b_offsets[member] : 0) + start * b.row_stride);
    }
  }
  backend.gemm({float32,
                {m, n, length, a, b, detail::data_of(partial), n},
                whole * task.batch,
                a_offsets.data(),
                b_offsets.data()});

  GemmTask last = task;
  last.first.k -= whole * length;
  last.first.a.data = static_cast<const float*>(a.data) + whole * length * a.column_stride;
  last.first.b.data = static_cast<const float*>(b.data) + whole * length * b.row_stride;
  last.first.c = detail::data_of<float>(partial) + whole * size;
  if (accumulate) {
    copy_into(detail::make_view(partial, {size}, {1}, whole * size),
              detail::borrow(c, {size}, float32, device, nullptr));
  }
  backend.gemm(last);
  backend.reduce({Reduction::sum, float32, detail::data_of(partial), c, 1, whole + 1, size});
}

}  // namespace

void multiply(std::string_view op, const GemmTask& task, Device device) {
  // At this length, the partial products take little more memory than an operand at most.
  const std::int64_t stretch = std::max<std::int64_t>(4096, std::min(task.first.m, task.first.n));
  if (task.dtype == float32 && task.first.k > 2 * stretch) return multiply_in_stretches(op, task, stretch, device);
  backend_of(device).gemm(task);
}

Tensor gemm(std::string_view op, const Tensor& a, const Tensor& b, const Tensor& bias) {
  // Packing a shared right operand for each of many short matrices would cost more than copying those into one.
  if (a.rank() > 2 && b.rank() == 2 && a.shape()[-2] < 16 && !detail::is_contiguous(a)) {
    return gemm(op, contiguous(op, a), b, bias);
  }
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
  multiply(op, task, a.device());
  return c;
}

void add_product(const Tensor& total, const Tensor& a, const Tensor& b) {
  const std::int64_t m = a.shape()[0], n = b.shape()[1], k = a.shape()[1];
  const Product product{m, n, k, matrix_of(a), matrix_of(b), detail::data_of(total), n, nullptr, /*accumulate=*/true};
  multiply("matmul", {a.dtype(), product}, a.device());
}

}  // namespace tapegrad::kernel
