#include <vector>

#include <tapegrad/ops/cumulative.hpp>
#include <tapegrad/ops/joining.hpp>

#include "launch/copy.hpp"
#include "launch/scan.hpp"
#include "ops/complex/functions.hpp"
#include "ops/op.hpp"
#include "ops/product_of_others.hpp"
#include "ops/slice_axis.hpp"

namespace tapegrad {
namespace {

using kernel::Scan;
using kernel::Sweep;

Tensor widened(std::string_view op, const Tensor& x) {
  return is_floating(x.dtype()) ? x : kernel::contiguous(op, x, int64);
}

struct Cumsum : builtin::Linear<Cumsum> {
  static constexpr std::string_view name = "cumsum";
  static constexpr auto linearity = detail::Linearity::sums;
  Sweep sweep;

  auto settings() const { return sweep; }

  Tensor compute(const Tensor& x) const { return kernel::scan(name, Scan::sum, sweep, widened(name, x)); }
  Tensor gradient(const OpCall& /*call*/, const Tensor& dy) const { return run_op(Cumsum{{}, sweep.transposed()}, dy); }
  void batched(const BatchedCall& call) const {
    const Cumsum op{{}, sweep.shifted()};
    detail::run_on_batch(call, &op);
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const {
    return detail::axis_unless(sweep.axis, axis);
  }
};

// y[j] is the sum, over each i before j, of terms[i] times the factors strictly between i and j. That is symmetric in
// i and j, so its transpose is itself run the other way, and every derivative of a product is made of it.
struct Recurrence : builtin::General<Recurrence, Keeps::second | Keeps::output> {
  static constexpr std::string_view name = "linear_recurrence";
  int axis;
  bool reverse;

  auto settings() const { return Sweep{axis, true, reverse}; }

  Tensor compute(const Tensor& terms, const Tensor& factors) const {
    return kernel::scan(name, Scan::recurrence, {axis, true, reverse}, terms, factors);
  }
  void gradients(const OpCall& call, std::span<Tensor> cotangents, std::span<Tensor> results) const {
    const Tensor later = run_op(Recurrence{{}, axis, !reverse}, cotangents[0], call.input(1));
    if (call.wants(0)) results[0] = later;
    if (call.wants(1)) results[1] = absorbing_multiply(later, call.output());
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    Tensor terms = call.wants(0) ? tangents[0] : Tensor();
    if (call.wants(1)) detail::accumulate(terms, absorbing_multiply(tangents[1], call.output()));
    return run_op(*this, terms, call.input(1));
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int other) const {
    return detail::axis_unless(axis, other);
  }
  void batched(const BatchedCall& call) const {
    const Recurrence op{{}, axis + 1, reverse};
    detail::run_on_batch(call, &op);
  }
};

Tensor product_before(const Tensor& x, int axis, bool reverse);

struct Cumprod : builtin::General<Cumprod, Keeps::first> {
  static constexpr std::string_view name = "cumprod";
  Sweep sweep;
  Scan kind = Scan::product;

  auto settings() const { return std::pair(sweep, kind); }

  Tensor compute(const Tensor& x) const { return kernel::scan(name, kind, sweep, widened(name, x)); }
  void batched(const BatchedCall& call) const {
    const Cumprod op{{}, sweep.shifted(), kind};
    detail::run_on_batch(call, &op);
  }

  // An inclusive product is the exclusive one times x.
  Tensor gradient(const OpCall& call, const Tensor& dy) const {
    const Tensor& x = call.input();
    const Recurrence backwards{{}, sweep.axis, !sweep.reverse};
    const Tensor later =
        sweep.exclusive ? run_op(backwards, dy, x) : dy + run_op(backwards, detail::chain_multiply(dy, x), x);
    return detail::chain_multiply(later, product_before(x, sweep.axis, sweep.reverse));
  }
  Tensor tangent(const OpCall& call, std::span<Tensor> tangents) const {
    const Tensor& x = call.input();
    const Tensor own = detail::chain_multiply(tangents[0], product_before(x, sweep.axis, sweep.reverse));
    const Tensor earlier = run_op(Recurrence{{}, sweep.axis, sweep.reverse}, own, x);
    return sweep.exclusive ? earlier : own + detail::chain_multiply(earlier, x);
  }
  int output_axis(const OpCall& /*call*/, std::size_t /*input*/, int axis) const {
    return detail::axis_unless(sweep.axis, axis);
  }
};

Tensor product_before(const Tensor& x, int axis, bool reverse) {
  return run_op(Cumprod{{}, {axis, true, reverse}, Scan::absorbing_product}, x);
}

Sweep checked_sweep(std::string_view op, const Tensor& x, Axis axis, CumulativeOptions options) {
  return {detail::checked_axis(op, x, axis), options.exclusive, options.reverse};
}

// `x` between the ends that the options of diff give it.
Tensor with_ends(const Tensor& x, int axis, const DiffOptions& options) {
  std::vector<Tensor> parts;
  for (const Tensor& part : {options.prepend, x, options.append}) {
    if (!part.defined()) continue;
    detail::check_same_dtype("diff", x, part);
    detail::check_same_device("diff", x, part);
    if (part.rank() != x.rank() || detail::without_axis(part.shape(), axis) != detail::without_axis(x.shape(), axis)) {
      detail::fail<ShapeError>("diff", "cannot join ", part, " to ", x, " along axis ", axis,
                               ": they must agree in rank and in every other length.");
    }
    parts.push_back(part);
  }
  return parts.size() == 1 ? identity(x) : concatenate(parts, axis);
}

}  // namespace

Tensor detail::product_of_others(const Tensor& x, int axis) {
  return absorbing_multiply(product_before(x, axis, false), product_before(x, axis, true));
}

Tensor cumsum(const Tensor& x, Axis axis, CumulativeOptions options) {
  return run_op(Cumsum{{}, checked_sweep(Cumsum::name, x, axis, options)}, x);
}

Tensor cumprod(const Tensor& x, Axis axis, CumulativeOptions options) {
  const Sweep sweep = checked_sweep(Cumprod::name, x, axis, options);
  return is_complex(x.dtype()) ? detail::complex_cumprod(x, sweep.axis, options) : run_op(Cumprod{{}, sweep}, x);
}

Tensor diff(const Tensor& x, const DiffOptions& options) {
  const int axis = detail::checked_axis("diff", x, options.axis);
  if (options.n < 0) detail::fail<ValueError>("diff", "n must be 0 or more, not ", options.n, ".");
  Tensor result = with_ends(x, axis, options);
  for (std::int64_t taken = 0; taken < options.n && result.shape()[axis] > 0; ++taken) {
    const Tensor later = detail::slice_axis(result, axis, range(1, {}));
    const Tensor earlier = detail::slice_axis(result, axis, range({}, -1));
    result = x.dtype() == boolean ? later != earlier : later - earlier;
  }
  return result;
}

detail::OpList detail::cumulative_ops() { return list_ops<Cumsum, Cumprod, Recurrence>(); }

}  // namespace tapegrad
