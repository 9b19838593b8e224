// Reductions over axes, and running reductions along one.
#include <tapegrad/ops/reduction.hpp>

#include <algorithm>
#include <cmath>

#include <tapegrad/ops/cumulative.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/norm.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "import/tensorflow/op_table.hpp"
#include "import/tensorflow/ops/integer_types.hpp"

namespace tapegrad::importer::tensorflow {
namespace {

using Reduction = Tensor (*)(const Tensor&, const Axes&, KeepDims);

KeepDims keeps_axes(const Node& node) { return KeepDims(node.flag("keep_dims", false)); }

template <Reduction Reduce>
constexpr auto reducing = [](const Node& node) {
  return [keep = keeps_axes(node), type = operand_type(node)](Inputs in) {
    return wrapped(Reduce(in[0], in.axes(1), keep), type);
  };
};

Tensor average(const Tensor& x, const Axes& axes, KeepDims keep) {
  if (is_floating(x.dtype())) return mean(x, axes, keep);
  const Tensor totals = sum(x, axes, keep);
  return x.size() == 0 ? totals : truncated_quotient(totals, full_like(totals, x.size() / totals.size()));
}

Tensor euclidean_norm(const Tensor& x, const Axes& axes, KeepDims keep) {
  if (is_floating(x.dtype())) return norm(x, {.axes = axes, .keepdims = keep});
  return cast(sqrt(cast(sum(square(x), axes, keep), float64)), int64);
}

// Of no elements, TensorFlow gives the value that any element would beat.
template <bool Greatest>
constexpr auto extreme = [](const Node& node) {
  return ordering(node, 1, [keep = keeps_axes(node), limits = limits_of(operand_type(node))](Inputs in) {
    const Tensor& x = in[0];
    if (x.size() > 0) return Greatest ? max(x, in.axes(1), keep) : min(x, in.axes(1), keep);
    const Tensor nothing = sum(x, in.axes(1), keep);
    if (is_floating(x.dtype())) return nothing + (Greatest ? -HUGE_VAL : HUGE_VAL);
    return full(nothing.shape(), Greatest ? limits.first : limits.second, x.dtype());
  });
};

template <Tensor (*Find)(const Tensor&, Axis, KeepDims)>
constexpr auto finding = [](const Node& node) {
  return ordering(node, 1, [type = node.element_type("output_type", ElementType::int64)](Inputs in) {
    return wrapped(Find(in[0], in.integer(1), KeepDims(false)), type);
  });
};

template <Tensor (*Scan)(const Tensor&, Axis, CumulativeOptions)>
constexpr auto scanning = [](const Node& node) {
  const CumulativeOptions options{.exclusive = node.flag("exclusive", false), .reverse = node.flag("reverse", false)};
  return [options, type = operand_type(node)](Inputs in) { return wrapped(Scan(in[0], in.integer(1), options), type); };
};

// Each round doubles how far back a result reaches. No common offset is taken out, as it could underflow early terms.
Tensor cumulative_logsumexp(const Tensor& x, Axis axis, CumulativeOptions options) {
  const Index direction = range({}, {}, options.reverse ? -1 : 1);
  Tensor rows = slice(moveaxis(x, axis, 0), direction);
  if (options.exclusive) {
    rows = concatenate({full_like(slice(rows, range(0, 1)), -HUGE_VAL), slice(rows, range(0, -1))});
  }
  for (std::int64_t reach = 1; reach < rows.shape()[0] && x.size() > 0; reach *= 2) {
    const Tensor later = logaddexp(slice(rows, range(reach, {})), slice(rows, range(0, -reach)));
    rows = concatenate({slice(rows, range(0, reach)), later});
  }
  return moveaxis(slice(rows, direction), 0, axis);
}

}  // namespace

Handlers reduction_handlers() {
  return {
      {"Sum", reducing<sum>, {.partwise = true}},
      {"Mean", reducing<average>, {.partwise = true}},
      {"Prod", reducing<prod>},
      {"All", reducing<all>},
      {"Any", reducing<any>},
      {"EuclideanNorm", reducing<euclidean_norm>},
      {"Max", extreme<true>},
      {"Min", extreme<false>},
      {"ArgMax", finding<argmax>},
      {"ArgMin", finding<argmin>},
      {"Cumsum", scanning<cumsum>, {.partwise = true}},
      {"Cumprod", scanning<cumprod>},
      {"CumulativeLogsumexp", scanning<cumulative_logsumexp>},
  };
}

}  // namespace tapegrad::importer::tensorflow
