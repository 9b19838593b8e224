// Spreads matrix products over threads by their rows, their columns or the batch, and never by the inner dimension.
#include <algorithm>

#include "core/pool.hpp"
#include "cpu/drivers.hpp"
#include "cpu/kernel_table.hpp"
#include "cpu/parallel.hpp"

namespace tapegrad::cpu {
namespace {

using kernel::Product;

// Multiples of every instruction set's register tile. A thread's part is never smaller than these, so that it takes the
// same path through the kernel, and rounds the same way, as the whole product would.
constexpr std::int64_t row_unit = gemm_fewest_rows;
constexpr std::int64_t column_unit = 64;
// This understates the cost of a product, so that small ones stay on one thread. One of under 30 microseconds is as
// often slower on two cores as faster, because its operands must move between their caches.
constexpr std::int64_t multiplications_per_addition = 24;

template <class Void>
Void* advance(Void* data, std::int64_t elements, DType dtype) {
  using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
  return static_cast<Byte*>(data) + elements * static_cast<std::int64_t>(item_size(dtype));
}

// Enough for a copy of each operand, in whole vectors. For small ones that comes from this thread's own pool.
std::size_t scratch_bytes(const Product& size, DType dtype) {
  const auto padded = [](std::int64_t length, std::int64_t most) { return divide_up(std::min(length, most), 64) * 64; };
  const std::int64_t elements = padded(size.k, gemm_depth) * (padded(size.n, 1 << 20) + padded(size.m, gemm_rows));
  return std::min(static_cast<std::size_t>(elements) * item_size(dtype), gemm_scratch_bytes);
}

Product member(const kernel::GemmTask& task, std::int64_t index) {
  Product product = task.first;
  if (task.batch == 1) return product;
  product.a.data = advance(product.a.data, task.a_offsets[index], task.dtype);
  product.b.data = advance(product.b.data, task.b_offsets[index], task.dtype);
  product.c = advance(product.c, index * product.m * product.c_stride, task.dtype);
  return product;
}

Product rows_of(Product product, std::int64_t first, std::int64_t last, DType dtype) {
  product.m = last - first;
  product.a.data = advance(product.a.data, first * product.a.row_stride, dtype);
  product.c = advance(product.c, first * product.c_stride, dtype);
  return product;
}

Product columns_of(Product product, std::int64_t first, std::int64_t last, DType dtype) {
  product.n = last - first;
  product.b.data = advance(product.b.data, first * product.b.column_stride, dtype);
  product.c = advance(product.c, first, dtype);
  if (product.bias) product.bias = advance(product.bias, first, dtype);
  return product;
}

}  // namespace

void gemm(const kernel::GemmTask& task) {
  const auto run = kernels().gemm[detail::index_of(task.dtype)];
  const Product& size = task.first;
  const std::size_t bytes = scratch_bytes(size, task.dtype);
  if (task.batch == 1 && threads_for(size.m * size.n, size.k / multiplications_per_addition + 1) == 1) {
    return run(size, detail::pool::Scratch(bytes).data());
  }
  // Each part packs the columns of b that it needs, so cutting by columns repeats no packing.
  const bool by_columns = size.n >= size.m;
  const std::int64_t extent = by_columns ? size.n : size.m;
  const std::int64_t unit = by_columns ? column_unit : row_unit;
  const std::int64_t units = std::max<std::int64_t>(extent / unit, 1);
  const std::int64_t cost = size.m * size.n / units * size.k / multiplications_per_addition;

  const int parts = threads_for(task.batch * units, cost);
  const detail::pool::Scratch scratch(bytes * static_cast<std::size_t>(parts));
  for_each_part(parts, task.batch * units, [&](int part, std::int64_t first, std::int64_t last) {
    for (std::int64_t index = first / units; index * units < last; ++index) {
      const std::int64_t from = std::max<std::int64_t>(first - index * units, 0) * unit;
      const std::int64_t to = last - index * units >= units ? extent : (last - index * units) * unit;
      run((by_columns ? columns_of : rows_of)(member(task, index), from, to, task.dtype),
          scratch.data() + bytes * static_cast<std::size_t>(part));
    }
  });
}

}  // namespace tapegrad::cpu
