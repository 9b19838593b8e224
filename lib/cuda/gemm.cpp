// Brings matrix products of any strides into the forms that cuBLAS takes.
#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>
#include <vector>

#include "cuda/cublas.hpp"
#include "cuda/drivers.hpp"
#include "cuda/matrices.hpp"
#include "cuda/runtime.hpp"

namespace tapegrad::cuda {
namespace {

/// One operand of each product of a batch.
class Factor {
 public:
  Factor(const kernel::GemmTask& task, const kernel::Matrix& first, const std::int64_t* offsets, std::int64_t rows,
         std::int64_t columns)
      : dtype_(task.dtype), count_(task.batch), rows_(rows), columns_(columns), first_(first) {
    if (count_ == 1) return;
    const std::int64_t step = offsets[1];
    const auto is_uneven = [step](std::int64_t one, std::int64_t next) { return next - one != step; };
    if (offsets[0] == 0 && step >= 0 && std::adjacent_find(offsets, offsets + count_, is_uneven) == offsets + count_) {
      step_ = step;
    } else {
      offsets_ = offsets;
    }
  }

  bool is_evenly_spaced() const { return offsets_ == nullptr; }
  std::int64_t step() const { return step_; }

  /// The layout in which cuBLAS can read the first matrix with no copy, if there is one. The stride of an axis of
  /// length 1 is ignored.
  std::optional<cublas::Operand> operand() const {
    const auto [data, row_stride, column_stride] = first_;
    if ((columns_ == 1 || column_stride == 1) && (rows_ == 1 || row_stride >= columns_)) {
      return cublas::Operand{data, false, rows_ == 1 ? columns_ : row_stride};
    }
    if ((rows_ == 1 || row_stride == 1) && (columns_ == 1 || column_stride >= rows_)) {
      return cublas::Operand{data, true, columns_ == 1 ? rows_ : column_stride};
    }
    return std::nullopt;
  }

  void list_addresses(std::vector<std::intptr_t>& addresses) const {
    const auto bytes = static_cast<std::int64_t>(item_size(dtype_));
    for (std::int64_t index = 0; index < count_; ++index) {
      addresses.push_back(reinterpret_cast<std::intptr_t>(first_.data) +
                          bytes * (offsets_ ? offsets_[index] : index * step_));
    }
  }

  /// As our own kernels take them.
  Matrices matrices() {
    if (is_evenly_spaced()) return {first_, step_};
    const std::size_t bytes = static_cast<std::size_t>(count_) * sizeof *offsets_;
    upload(uploaded_offsets_.emplace(bytes).data(), offsets_, bytes);
    return {first_, 0, uploaded_offsets_->data<std::int64_t>()};
  }

  /// Switches to a copy that is contiguous and evenly spaced.
  void use_copy() {
    const bool shared = is_evenly_spaced() && step_ == 0;
    const std::int64_t count = shared ? 1 : count_;
    void* copy = copy_.emplace(static_cast<std::size_t>(count * rows_ * columns_) * item_size(dtype_)).data();
    Matrices from = matrices();
    // Neighbouring threads read along the shorter stride.
    if (std::abs(first_.column_stride) <= std::abs(first_.row_stride)) {
      pack(dtype_, from, count, rows_, columns_, copy, columns_);
      first_ = {copy, columns_, 1};
    } else {
      std::swap(from.first.row_stride, from.first.column_stride);
      pack(dtype_, from, count, columns_, rows_, copy, rows_);
      first_ = {copy, 1, rows_};
    }
    step_ = shared ? 0 : rows_ * columns_;
    offsets_ = nullptr;
  }

 private:
  DType dtype_;
  std::int64_t count_, rows_, columns_;
  kernel::Matrix first_;
  std::int64_t step_ = 0;
  const std::int64_t* offsets_ = nullptr;  // in host memory
  std::optional<Scratch> uploaded_offsets_, copy_;
};

// Does a batch from a list of its addresses, unless one of them is not aligned well enough for that.
bool multiply_listed(const cublas::Product& first, std::int64_t count, const Factor& a, const Factor& b) {
  std::vector<std::intptr_t> addresses;
  addresses.reserve(3 * static_cast<std::size_t>(count));
  a.list_addresses(addresses);
  b.list_addresses(addresses);
  const std::int64_t result_bytes = first.m * first.c_stride * static_cast<std::int64_t>(item_size(first.dtype));
  for (std::int64_t index = 0; index < count; ++index) {
    addresses.push_back(reinterpret_cast<std::intptr_t>(first.c) + index * result_bytes);
  }
  if (std::ranges::any_of(addresses, [](std::intptr_t at) { return at % cublas::listed_alignment != 0; })) return false;

  const std::size_t bytes = addresses.size() * sizeof(void*);
  const Scratch list(bytes);
  upload(list.data(), addresses.data(), bytes);
  cublas::multiply_listed(first, count, list.data<void*>());
  return true;
}

}  // namespace

void gemm(const kernel::GemmTask& task) {
  const kernel::Product& first = task.first;
  Factor a(task, first.a, task.a_offsets, first.m, first.k);
  Factor b(task, first.b, task.b_offsets, first.k, first.n);
  if (!is_floating(task.dtype)) return multiply_integers(task, a.matrices(), b.matrices());

  if (!a.operand()) a.use_copy();
  if (!b.operand()) b.use_copy();
  cublas::Product product{task.dtype,   first.m, first.n,        first.k,         *a.operand(),
                          *b.operand(), first.c, first.c_stride, first.accumulate};

  if (first.bias && !first.accumulate) {
    if (task.batch == 1 && cublas::multiply_with_bias(product, first.bias)) return;
    pack(task.dtype, {{first.bias, 0, 1}}, 1, task.batch * first.m, first.n, first.c, first.c_stride);
    product.accumulate = true;
  }

  if (!a.is_evenly_spaced() || !b.is_evenly_spaced()) {
    if (multiply_listed(product, task.batch, a, b)) return;
    if (!a.is_evenly_spaced()) a.use_copy();
    if (!b.is_evenly_spaced()) b.use_copy();
    product.a = *a.operand();
    product.b = *b.operand();
  }
  cublas::multiply(product, task.batch, a.step(), b.step());
}

}  // namespace tapegrad::cuda
