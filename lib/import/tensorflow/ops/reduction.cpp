// Reductions over axes, and running reductions along one.
#include <tapegrad/ops/reduction.hpp>

#include <algorithm>
#include <cmath>

#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/cumulative.hpp>
#include <tapegrad/ops/factories.hpp>
#include <tapegrad/ops/joining.hpp>
#include <tapegrad/ops/math.hpp>
#include <tapegrad/ops/slice.hpp>
#include <tapegrad/ops/view.hpp>

#include "import/math/reductions.hpp"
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

template <Tensor (*Extreme)(const Tensor&, const Axes&, KeepDims, ElementType)>
constexpr auto extreme = [](const Node& node) {
  return ordering(node, 1, [keep = keeps_axes(node), type = operand_type(node)](Inputs in) {
    return Extreme(in[0], in.axes(1), keep, type);
  });
};

// TensorFlow passes over NaN, which here becomes the infinity of the sign `Losing`.
template <Tensor (*Find)(const Tensor&, Axis, KeepDims), int Losing>
constexpr auto finding = [](const Node& node) {
  return ordering(node, 1, [type = node.element_type("output_type", ElementType::int64)](Inputs in) {
    const Tensor x = is_floating(in[0].dtype()) ? where(isnan(in[0]), Losing * HUGE_VAL, stop_gradient(in[0])) : in[0];
    return wrapped(Find(x, in.integer(1), KeepDims(false)), type);
  });
};

template <Tensor (*Scan)(const Tensor&, Axis, CumulativeOptions)>
constexpr auto scanning = [](const Node& node) {
  const CumulativeOptions options{.exclusive = node.flag("exclusive", false), .reverse = node.flag("reverse", false)};
  return [options, type = operand_type(node)](Inputs in) { return wrapped(Scan(in[0], in.integer(1), options), type); };
};

// Each round doubles how far back a result reaches. No common offset is taken out, as it could underflow early terms.
Tensor cumulative_logsumexp(const Tensor& x, Axis axis, CumulativeOptions options) {
  const SliceIndex direction = range({}, {}, options.reverse ? -1 : 1);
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
      {"Max", extreme<greatest>},
      {"Min", extreme<least>},
      {"ArgMax", finding<argmax, -1>},
      {"ArgMin", finding<argmin, 1>},
      {"Cumsum", scanning<cumsum>, {.partwise = true}},
      {"Cumprod", scanning<cumprod>},
      {"CumulativeLogsumexp", scanning<cumulative_logsumexp>},
  };
}

}  // namespace tapegrad::importer::tensorflow
