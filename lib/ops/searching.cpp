#include <algorithm>

#include <tapegrad/ops/indexing.hpp>
#include <tapegrad/ops/searching.hpp>

#include "launch/order.hpp"
#include "ops/op.hpp"

namespace tapegrad {
namespace {

struct SearchSorted : builtin::Discrete<SearchSorted> {
  static constexpr std::string_view name = "searchsorted";
  bool right;

  auto settings() const { return right; }

  Tensor compute(const Tensor& sorted, const Tensor& values) const {
    return kernel::insertion_points(name, sorted, values, right);
  }
  Tensor batched(const BatchedCall& call) const {
    const Tensor values = call.batched_input(1);
    if (detail::example_shape(call).size() > 1) return run_op(*this, call.batched_input(0), values);
    const Shape rows{call.batch_size(), detail::size_of(detail::example_shape(call, 1))};
    return reshape(run_op(*this, call.input(0), reshape(values, rows)), values.shape());
  }
};

struct IsIn : builtin::Discrete<IsIn> {
  static constexpr std::string_view name = "isin";

  static Tensor compute(const Tensor& x, const Tensor& candidates) { return kernel::membership(name, x, candidates); }
  static int output_axis(const OpCall& /*call*/, std::size_t input, int axis) {
    return input == 0 ? axis : detail::mixes;
  }
  static Tensor batched(const BatchedCall& call) {
    return call.is_batched(1) ? Tensor() : run_op(IsIn{}, call.input(0), call.input(1));
  }
};

struct Unique : builtin::Discrete<Unique> {
  static constexpr std::string_view name = "unique_all";

  static std::array<Tensor, 3> compute(const Tensor& x) { return kernel::group_equals(name, x); }
};

const Tensor& checked_beside(std::string_view op, const Tensor& x, const Operand& other) {
  detail::check_defined(op, x);
  const Tensor& converted = other.beside(x, op);
  detail::check_same_dtype(op, x, converted);
  return converted;
}

UniqueAllResult checked_unique(std::string_view op, const Tensor& x) {
  detail::check_defined(op, x);
  detail::check_gives_no_shape_in_batch(op, x);
  const auto [indices, inverse_indices, counts] = run_op(Unique{}, x);
  return {take(reshape(x, {x.size()}), indices, 0), indices, inverse_indices, counts};
}

}  // namespace

Tensor searchsorted(const Tensor& sorted, const Operand& values, SearchsortedOptions options) {
  constexpr std::string_view op = SearchSorted::name;
  detail::check_rank_at_least(op, sorted, 1);
  const Tensor& sought = checked_beside(op, sorted, values);
  const Shape& shape = sorted.shape();
  if (sorted.rank() > 1 &&
      (sought.rank() != sorted.rank() || !std::equal(shape.begin(), shape.end() - 1, sought.shape().begin()))) {
    detail::fail<ShapeError>(op, "the sorted rows ", sorted, " and the values ", sought,
                             " must agree in every axis but the last. Use broadcast_to, or one sorted row of rank 1.");
  }
  return run_op(SearchSorted{{}, options.right}, sorted, sought);
}

Tensor isin(const Tensor& x, const Operand& candidates) {
  return run_op(IsIn{}, x, checked_beside(IsIn::name, x, candidates));
}

Tensor unique_values(const Tensor& x) { return checked_unique("unique_values", x).values; }

UniqueCountsResult unique_counts(const Tensor& x) {
  const UniqueAllResult found = checked_unique("unique_counts", x);
  return {found.values, found.counts};
}

UniqueInverseResult unique_inverse(const Tensor& x) {
  const UniqueAllResult found = checked_unique("unique_inverse", x);
  return {found.values, found.inverse_indices};
}

UniqueAllResult unique_all(const Tensor& x) { return checked_unique(Unique::name, x); }

detail::OpList detail::searching_ops() { return list_ops<SearchSorted, IsIn, Unique>(); }

}  // namespace tapegrad
