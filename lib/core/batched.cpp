#include "core/batched.hpp"

#include "core/fail.hpp"

namespace tapegrad::detail {
namespace {

[[noreturn]] void refuse(std::string_view op, const Tensor& tensor, std::string_view consequence) {
  throw BatchedReadout(message(op, ": under vmap, this ", tensor, " differs between the examples, so ", consequence));
}

}  // namespace

const Tensor& Batched::dense() const {
  throw BatchedReadout(
      "vmap: a value that differs between the examples cannot be read into C++, printed, saved or given to an "
      "optimizer. Return it from the function, and use the result of vmap.");
}

Tensor make_batched(Tensor physical, std::uint64_t level, const Shape& shape) {
  const DType dtype = physical.dtype();
  const Device device = physical.device();
  return defer(std::allocate_shared<Batched>(pool::Allocator<Batched>(), std::move(physical), level), shape, dtype,
               device);
}

void check_not_read_in_batch(std::string_view op, const Tensor& tensor) {
  if (!batched_of(tensor)) return;
  refuse(op, tensor,
         "it cannot be read into C++. Choose with where in place of a branch, or return it from the "
         "function and read the result of vmap.");
}

void check_not_stored_in_batch(std::string_view op, const Tensor& tensor) {
  if (!batched_of(tensor)) return;
  refuse(op, tensor,
         "no variable can hold it. Return it from the function, and assign a mean or a sum of the result "
         "of vmap. To give each example its own weights, use a Substitute.");
}

void check_gives_no_shape_in_batch(std::string_view op, const Tensor& tensor) {
  if (!batched_of(tensor)) return;
  refuse(op, tensor,
         "the shape of the result would too. Keep the shape and mask with where, or loop over the "
         "examples.");
}

}  // namespace tapegrad::detail
