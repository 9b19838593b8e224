#include "autodiff/zeros.hpp"

#include <algorithm>
#include <cmath>

#include <tapegrad/ops/complex.hpp>

#include "core/floating_exceptions.hpp"
#include "launch/copy.hpp"
#include "ops/slopes.hpp"

namespace tapegrad::detail {
namespace {

bool is_floating_value(const Tensor& x) { return x.defined() && has_derivatives(x.dtype()); }

Tensor ones_where(const Tensor& condition, DType dtype) { return cast(condition, dtype); }

Derivatives transformed(std::span<const Tensor> tensors, const auto& function) {
  Derivatives results;
  for (const Tensor& tensor : tensors) results.push_back(tensor.defined() ? function(tensor) : Tensor());
  return results;
}

// A bilinear rule on `given`, with `replace(factor, input)` for each factor that it has kept.
Derivatives with_factors(const Rule& rule, std::span<const Tensor> given, const auto& replace) {
  const std::span inputs = OpCallAccess::inputs(rule.call);
  pool::Vector<Port> ports(inputs.begin(), inputs.end());
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (is_floating_value(ports[i].kept)) ports[i].kept = replace(ports[i].kept, i);
  }
  const OpCall call = OpCallAccess::with_inputs(rule.call, ports);
  return Rule{call, rule.phase}.bare(given);
}

// How many paths lead to each result of a bilinear rule from the elements that are 1 in `marked`.
Derivatives count_paths(const Rule& rule, std::span<const Tensor> marked, bool at_cone) {
  return with_factors(rule, marked, [&](const Tensor& factor, std::size_t input) {
    return at_cone || is_constant(rule.call, input) ? ones_where(factor != 0, factor.dtype()) : ones_like(factor);
  });
}

// A transformed convolution may count a little off.
Tensor has_path(const Tensor& count) { return count > 0.25; }

Tensor nan_where(const Tensor& condition, DType dtype) {
  const DeviceScope on_its_device(condition.device());
  const Tensor part = where(condition, full({}, NAN, part_dtype(dtype)), 0);
  return is_complex(dtype) ? joined({part, part}) : part;
}

// A user's rule may have effects, or iterate for ever on NaN, so it runs only on true derivatives.
bool is_opaque(const Rule& rule) { return !rule.op().own_rules && !rule.op().elementwise; }

Derivatives reach_everywhere(const Rule& rule, std::span<const Tensor> reach) {
  // Ops decide this, so that each example of a batch has its own answer.
  Tensor reaches = kernel::filled("gradient", {}, false, boolean, Device::cpu());
  for (const Tensor& x : reach) {
    if (x.defined()) reaches = reaches || any(x != 0).to(Device::cpu());
  }
  Derivatives results(rule.resulting().size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    const bool wanted = rule.is_reverse() ? rule.call.wants(i) : has_derivatives(rule.call.output_dtype(i));
    if (!wanted) continue;
    const ValueInfo& info = *rule.resulting()[i].info;
    results[i] = broadcast_to(nan_where(reaches.to(info.device), info.dtype), *info.shape);
  }
  return results;
}

bool any_non_finite(std::span<const Tensor> tensors) {
  return std::ranges::any_of(tensors, [](const Tensor& x) { return x.defined() && has_non_finite(x); });
}

}  // namespace

Singularity singularity_of(const OpCall& call) {
  const auto test = OpCallAccess::op(call).singularity;
  if (!test || is_exporting()) return Singularity::none;  // an export tells zeros apart by itself
  const Unobserved hidden(/*recorded=*/true);
  const MaskedExceptions masked;
  try {
    return test(call);
  } catch (const BatchedReadout&) {
    return Singularity::other;  // a user's partial that takes one example at a time; the careful pass is always right
  }
}

Tensor reach_of(const Tensor& derivative, const Tensor& known) {
  const Unobserved hidden;
  if (is_complex(derivative.dtype())) {
    const Parts parts = parts_of(derivative), reach = known.defined() ? parts_of(known) : Parts{};
    return joined({reach_of(parts.real, reach.real), reach_of(parts.imag, reach.imag)});
  }
  return known.defined() ? where(derivative == 0, known, NAN) : nan_where(derivative != 0, derivative.dtype());
}

Tensor vanished(const Tensor& derivative, const Tensor& reach) {
  if (!derivative.defined() || !reach.defined() || kernel::least_magnitude(derivative) > 0) return {};
  const Unobserved hidden;
  const auto in = [](const Tensor& part, const Tensor& its_reach) { return part == 0 && its_reach != 0; };
  const Tensor found = is_complex(derivative.dtype())
                           ? in(real(derivative), real(reach)) || in(imag(derivative), imag(reach))
                           : in(derivative, reach);
  return holds_anywhere(found) ? found : Tensor();
}

Derivatives reach_through(const Rule& rule, std::span<const Tensor> reach, bool at_cone) {
  const Unobserved hidden;
  if (is_opaque(rule)) return reach_everywhere(rule, reach);
  if (rule.op().linearity == Linearity::bilinear) {
    const Derivatives marked = transformed(reach, [](const Tensor& x) { return ones_where(x != 0, x.dtype()); });
    return transformed(count_paths(rule, marked, at_cone),
                       [](const Tensor& count) { return nan_where(has_path(count), count.dtype()); });
  }
  const RuleContext context{.at_cone = at_cone, .transposes = OpCallAccess::context(rule.call).transposes};
  const OpCall call = OpCallAccess::with_context(rule.call, context);
  return Rule{call, rule.phase}.bare(reach);
}

bool has_constant_slopes(const Rule& rule) {
  const Linearity linearity = rule.op().linearity;
  if (linearity != Linearity::none) return linearity != Linearity::bilinear;
  const auto is_kept = [](const Port& port) { return is_floating_value(port.kept); };
  return rule.op().own_rules && std::ranges::none_of(rule.given(), is_kept) &&
         std::ranges::none_of(rule.resulting(), is_kept);
}

void absorb_in_products(const Rule& rule, std::span<const Tensor> given, std::span<Tensor> results) {
  if (rule.op().linearity != Linearity::bilinear || is_opaque(rule) || !any_non_finite(results)) return;
  const Unobserved hidden(/*recorded=*/true);
  const auto finite_part = [](const Tensor& x, auto... /*input*/) { return where(isfinite(x), x, 0); };
  const auto non_finite = [](const Tensor& x, auto... /*input*/) { return ones_where(!isfinite(x), x.dtype()); };
  const auto nonzero = [](const Tensor& x) { return ones_where(x != 0, x.dtype()); };
  Derivatives finite = with_factors(rule, transformed(given, finite_part), finite_part);
  const Derivatives steep = transformed(given, non_finite);
  const Derivatives from_given = count_paths(rule, steep, at_cone(rule.call));
  const Derivatives from_factors = with_factors(rule, transformed(given, nonzero), non_finite);
  // What a zero factor absorbs at the tip of a cone is the slope by that factor.
  const auto tip = [](const Tensor& factor, std::size_t) { return with_tip(zeros_like(factor), factor == 0, factor); };
  const Derivatives tips =
      at_cone(rule.call) && is_recording() ? with_factors(rule, steep, tip) : Derivatives(results.size());
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!results[i].defined()) continue;
    accumulate(finite[i], tips[i]);
    results[i] = where(has_path(from_given[i] + from_factors[i]), results[i], finite[i]);
  }
}

void add_vanished_terms(const Rule& rule, std::span<const Tensor> given, std::span<const Tensor> reach,
                        std::span<Tensor> results, bool after_kink) {
  if (has_constant_slopes(rule) || is_opaque(rule) || rule.op().judges_zeros) return;
  const Unobserved hidden(/*recorded=*/true);
  Derivatives marked(given.size());
  bool any_vanished = false;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (!given[i].defined()) continue;
    const Tensor found = vanished(given[i], reach[i]);
    marked[i] = found.defined() ? ones_where(found, given[i].dtype()) : filled_like(*rule.given()[i].info, 0);
    any_vanished |= found.defined();
  }
  if (!any_vanished) return;
  Derivatives slopes = rule.bare(marked);
  absorb_in_products(rule, marked, slopes);
  if (singularity_of(rule.call) == Singularity::kink) {
    const Tensor& x = rule.call.input();
    slopes[0] = with_tip(slopes[0], x == 0 && marked[0] != 0, x);
  }
  const Derivatives reached =
      after_kink ? reach_through(rule, transformed(marked, [](const Tensor& x) { return reach_of(x); }))
                 : Derivatives();
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!slopes[i].defined()) continue;
    if (after_kink) slopes[i] = with_tip(slopes[i], slopes[i] == 0 && reached[i] != 0, slopes[i]);
    accumulate(results[i], chain_multiply(slopes[i], 0));
  }
}

}  // namespace tapegrad::detail
