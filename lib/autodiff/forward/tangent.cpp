#include "autodiff/forward/tangent.hpp"

#include <algorithm>

#include "core/exporting.hpp"
#include "core/floating_exceptions.hpp"
#include "launch/deferred/sparse.hpp"
#include "launch/fusion/fusion.hpp"
#include "launch/magnitudes.hpp"

namespace tapegrad::detail {
namespace {

using Field = Tensor Zeros::*;

bool is_own_and_linear(const Rule& rule) { return rule.op().own_rules && has_constant_slopes(rule); }

// Whether `rule` only picks and moves elements, so that none can vanish. Looking at each element of its result could
// cost far more than it does, as in a loop over slices.
bool only_rearranges(const Rule& rule, std::span<const Tensor> tangents) {
  if (!is_own_and_linear(rule)) return false;
  return rule.op().elementwise ? std::ranges::count_if(tangents, &Tensor::defined) == 1
                               : rule.op().linearity != Linearity::sums;
}

// Whether `rule` added a sparse term, and a look at only its elements shows that none has vanished.
bool added_without_cancelling(const Rule& rule, std::span<const Tensor> tangents, std::span<const Tensor> results) {
  if (results.size() != 1 || !results[0].defined() || !is_own_and_linear(rule)) return false;
  return !kernel::may_have_cancelled(results[0], rule.op().elementwise ? tangents : results);
}

// The reach of each tangent. Unless `whole`, it covers only the zeros.
Derivatives reach_in(const Rule& rule, std::span<const Tensor> tangents, std::span<const Zeros> zeros, Field field,
                     bool whole) {
  Derivatives reach(tangents.size());
  for (std::size_t i = 0; i < reach.size(); ++i) {
    if (!tangents[i].defined()) continue;
    const Tensor& known = zeros[i].*field;
    reach[i] = whole ? reach_of(tangents[i], known) : known.defined() ? known : filled_like(*rule.given()[i].info, 0);
  }
  return reach;
}

Derivatives known_reach(std::span<const Zeros> zeros, Field field) {
  Derivatives reach;
  for (const Zeros& known : zeros) reach.push_back(known.*field);
  return reach;
}

bool has_vanished(const Zeros& zeros) { return zeros.reach.defined(); }
bool has_zero_or_nan(const Tensor& x) { return x.defined() && !(kernel::least_magnitude(x) > 0); }

void rearrange_zeros(const Rule& rule, std::span<const Tensor> tangents, Reach zeros) {
  for (const Field field : {&Zeros::reach, &Zeros::sloped_reach}) {
    Derivatives onward = reach_through(rule, reach_in(rule, tangents, zeros.given, field, false));
    for (std::size_t i = 0; i < onward.size(); ++i) zeros.results[i].*field = std::move(onward[i]);
  }
}

void find_vanished(const Rule& rule, std::span<const Tensor> tangents, std::span<const Tensor> results, Reach zeros,
                   bool is_root) {
  const Derivatives onward = reach_through(rule, reach_in(rule, tangents, zeros.given, &Zeros::reach, true));
  Derivatives sloped;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!vanished(results[i], onward[i]).defined()) continue;
    // A root of a cone's tip is no longer flat.
    if (sloped.empty()) {
      sloped = is_root ? onward
                       : reach_through(rule, reach_in(rule, tangents, zeros.given, &Zeros::sloped_reach, true), true);
    }
    zeros.results[i] = {onward[i], sloped[i]};
  }
}

}  // namespace

Derivatives push_forward(const OpCall& call, std::span<const Tensor> tangents) {
  const MaskedExceptions masked;
  const Rule rule{call, OpPhase::tangent};
  if (!is_observed()) return rule(tangents);
  Derivatives results(call.output_count());
  run_observed(rule, tangents, results, [&] { std::ranges::move(rule(tangents), results.begin()); });
  return results;
}

Derivatives push_forward(const OpCall& recorded, std::span<const Tensor> tangents, Reach zeros) {
  const MaskedExceptions masked;
  const RuleContext context{.recorder = OpCallAccess::context(recorded).recorder, .reach = &zeros};
  const OpCall call = OpCallAccess::with_context(recorded, context);
  const Rule rule{call, OpPhase::tangent};
  const bool any_vanished = std::ranges::any_of(zeros.given, has_vanished);
  const bool after_kink = std::ranges::any_of(zeros.given, &Zeros::at_kink);
  if (rule.op().wraps_function || is_exporting()) return push_forward(call, tangents);
  const auto pass_zeros_on = [&] {
    if (any_vanished) rearrange_zeros(rule, tangents, zeros);
    for (Zeros& found : zeros.results) found.at_kink = after_kink;
  };
  if (only_rearranges(rule, tangents)) {
    pass_zeros_on();
    return push_forward(call, tangents);
  }

  Derivatives results(call.output_count());
  const auto action = [&] {
    std::ranges::move(rule(tangents), results.begin());
    if (added_without_cancelling(rule, tangents, results)) return pass_zeros_on();
    kernel::evaluate(results);  // they are read here, and again by the next rule
    if (!any_vanished && std::ranges::none_of(results, has_zero_or_nan)) return;
    absorb_in_products(rule, tangents, results);
    const Singularity singularity = any_vanished || is_recording() ? singularity_of(call) : Singularity::none;
    const bool is_root = singularity == Singularity::root;
    if (any_vanished) {
      const Derivatives reach = known_reach(zeros.given, is_root ? &Zeros::sloped_reach : &Zeros::reach);
      add_vanished_terms(rule, tangents, reach, results, after_kink);
    }
    find_vanished(rule, tangents, results, zeros, is_root);
    for (Zeros& found : zeros.results)
      found.at_kink = has_vanished(found) && (after_kink || singularity == Singularity::kink);
  };
  run_observed(rule, tangents, results, action);
  return results;
}

}  // namespace tapegrad::detail
