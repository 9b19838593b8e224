#include "launch/linalg/host_matrices.hpp"

#include "core/block.hpp"
#include "launch/copy.hpp"
#include "launch/host_fallback.hpp"

namespace tapegrad::kernel {

HostMatrices::HostMatrices(std::string_view op, const Shape& shape, int own_axes)
    : op_(op),
      values_(detail::allocate_on_host(op, shape, float64)),
      count_(detail::size_between(shape, 0, detail::rank_of(shape) - own_axes)),
      first_{detail::data_of<double>(values_), own_axes > 1 ? shape[-2] : 1, own_axes > 0 ? shape[-1] : 1} {}

HostMatrices::HostMatrices(std::string_view op, const Tensor& x, const Shape& shape, int own_axes)
    : HostMatrices(op, shape, own_axes) {
  copy_into(values_, x.device().is_cpu() ? x : through_host(op, x));
}

host::Matrix HostMatrices::operator[](std::int64_t index) const {
  return {first_.data + index * first_.rows * first_.columns, first_.rows, first_.columns};
}

Tensor HostMatrices::result(const Tensor& like) const {
  return on_device(op_, contiguous(op_, values_, like.dtype()), like.device());
}

std::string describe_matrix(const Tensor& x, std::int64_t index) {
  if (x.rank() == 2) return detail::message("the matrix ", x);
  Shape place = batch_shape_of(x);
  for (std::size_t axis = place.size(); axis-- > 0;) {
    place[axis] = index % x.shape()[axis];
    index /= x.shape()[axis];
  }
  return detail::message("matrix ", place, " of ", x);
}

}  // namespace tapegrad::kernel
