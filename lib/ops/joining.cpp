#include <tapegrad/ops/joining.hpp>

#include "kernel/backend.hpp"
#include "kernel/copy.hpp"
#include "ops/op.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad {
namespace {

using detail::fail;

struct Concatenate : Linear<Concatenate> {
  static constexpr std::string_view name = "concatenate";
  int axis;

  Tensor compute(std::span<const Tensor> parts) const {
    Shape shape = detail::with_length(parts[0].shape(), axis, 0);
    for (const Tensor& part : parts) {
      if (__builtin_add_overflow(shape[axis], part.shape()[axis], &shape[axis])) {
        fail<ShapeError>(name, "the joined length of axis ", axis, " overflows a 64-bit count.");
      }
    }
    Tensor joined = kernel::allocate(name, shape, parts[0]);
    const detail::Strides strides = detail::row_major_strides(shape);
    std::int64_t offset = 0;
    for (const Tensor& part : parts) {
      kernel::copy_into(detail::make_view(joined, part.shape(), strides, offset), part);
      offset += part.shape()[axis] * strides[static_cast<std::size_t>(axis)];
    }
    return joined;
  }

  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> gradients) const {
    std::int64_t start = 0;
    for (std::size_t part = 0; part < gradients.size(); ++part) {
      const std::int64_t stop = start + call.input_shape(part)[axis];
      if (call.wants(part)) gradients[part] = detail::slice_axis(cotangents[0], axis, range(start, stop));
      start = stop;
    }
  }
};

}  // namespace

Tensor concatenate(const std::vector<Tensor>& parts, Axis axis) {
  if (parts.empty()) fail<ValueError>("concatenate", "the list of tensors is empty.");
  const int along = detail::checked_axis("concatenate", parts[0], axis);
  for (const Tensor& part : parts) {
    detail::check_same_dtype("concatenate", parts[0], part);
    if (part.rank() != parts[0].rank() ||
        detail::with_length(part.shape(), along, parts[0].shape()[along]) != parts[0].shape()) {
      fail<ShapeError>("concatenate", "shapes may differ only along axis ", along, ", but part 0 is ", parts[0],
                       " and part ", &part - parts.data(), " is ", part, ".");
    }
  }
  return run_op(Concatenate{{}, along}, parts);
}

detail::OpList detail::joining_ops() { return list_ops<Concatenate>(); }

}  // namespace tapegrad
