#include <utility>

#include <tapegrad/io/detail/host_array.hpp>

#include "core/block.hpp"
#include "core/checks.hpp"
#include "core/readout.hpp"
#include "launch/copy.hpp"

namespace tapegrad::detail {
namespace {

HostArray array_of(const Tensor& host) { return {host, data_of<void>(host), strides_of(host), is_contiguous(host)}; }

}  // namespace

void check_host_rank(std::string_view op, std::size_t rank) {
  if (rank > max_rank) {
    fail<ShapeError>(op, "the rank is at most ", max_rank, ", not ", rank, ". Merge some axes first.");
  }
}

HostArray allocate_host_array(std::string_view op, const Shape& shape, DType dtype) {
  return array_of(allocate_on_host(op, shape, dtype));
}

Tensor adopt_host_array(void* first, const Shape& shape, const HostStrides& strides, DType dtype,
                        std::shared_ptr<void> owner) {
  Tensor memory = borrow(first, shape, dtype, Device::cpu(), std::move(owner), /*writable=*/true);
  if (is_row_major(shape, strides)) return memory;
  return make_view(memory, shape, strides);
}

Tensor on_default_device(std::string_view op, Tensor x) {
  if (x.device() == default_device()) return x;
  return kernel::on_device(op, x, default_device());
}

HostArray view_on_host(std::string_view op, const Tensor& x, DType dtype) {
  check_defined(op, x);
  if (x.dtype() != dtype) {
    fail<DTypeError>(op, "cannot view ", x, " as ", dtype, ". Name its own element type, or use cast(x, ", dtype, ").");
  }
  report_readout(x);
  return array_of(x.device().is_cpu() ? x : kernel::on_device(op, x, Device::cpu()));
}

}  // namespace tapegrad::detail
