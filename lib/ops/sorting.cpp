#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/sorting.hpp>

#include "launch/order.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

// It stops after the first `count` places.
struct ArgSort : builtin::Discrete<ArgSort> {
  static constexpr std::string_view name = "argsort";
  int axis;
  std::int64_t count;
  bool descending;

  auto settings() const { return std::pair(axis, descending); }

  Tensor compute(const Tensor& x) const {
    return moveaxis(kernel::first_in_order(name, moveaxis(x, axis, -1), count, descending), -1, axis);
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  void batched(const BatchedCall& call) const {
    const ArgSort op{{}, axis + 1, count, descending};
    detail::run_on_batch(call, &op);
  }
};

Tensor checked_order(std::string_view op, const Tensor& x, SortOptions options) {
  const int axis = detail::checked_axis(op, x, options.axis);
  return run_op(ArgSort{{}, axis, x.shape()[axis], options.descending}, x);
}

}  // namespace

Tensor sort(const Tensor& x, SortOptions options) {
  return take_along_axis(x, checked_order("sort", x, options), options.axis);
}

Tensor argsort(const Tensor& x, SortOptions options) { return checked_order(ArgSort::name, x, options); }

TopKResult top_k(const Tensor& x, std::int64_t k, TopKOptions options) {
  const int axis = detail::checked_axis("top_k", x, options.axis);
  if (k < 0 || k > x.shape()[axis]) {
    detail::fail<ValueError>("top_k", "k must be from 0 to ", x.shape()[axis], ", the length of axis ", axis, " of ", x,
                             ", not ", k, ".");
  }
  const Tensor indices = run_op(ArgSort{{}, axis, k, options.largest}, x);
  return {take_along_axis(x, indices, axis), indices};
}

detail::OpList detail::sorting_ops() { return list_ops<ArgSort>(); }

}  // namespace tapegrad
