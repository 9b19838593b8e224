// Telling the zeros of a derivative apart, for when one meets an infinite slope.
//
// An element is "discarded" if no path leads to it: a mask, a slice, a constant factor or a seed left it out. It then
// stays 0 whatever the slope. Any other zero has "vanished", by arithmetic or underflow, and its product with an
// infinity is NaN. The rules themselves tell which is which: run on NaN in place of every element that is not
// discarded, they give NaN wherever a path leads, since only discarding can turn NaN to 0. That tensor is the "reach".
#pragma once

#include <span>

#include "autodiff/rules.hpp"
#include "dispatch/reach.hpp"

namespace tapegrad::detail {

/// NaN where `derivative` is not 0, and elsewhere `known`, or 0 if that is undefined.
Tensor reach_of(const Tensor& derivative, const Tensor& known = {});

/// Where `derivative` has vanished, or undefined if it has nowhere.
Tensor vanished(const Tensor& derivative, const Tensor& reach);

/// The reach of the results of `rule`. If `at_cone`, a zero factor of a product ends a path.
Derivatives reach_through(const Rule& rule, std::span<const Tensor> reach, bool at_cone = false);

/// Whether `rule` multiplies by nothing that it has kept, and so has no slope that could be 0 or infinite.
bool has_constant_slopes(const Rule& rule);

/// Mends the results of a matrix product or its kin, whose kernels make NaN of a discarded zero times infinity.
void absorb_in_products(const Rule& rule, std::span<const Tensor> given, std::span<Tensor> results);

/// Adds 0 times the slopes at the vanished elements of `given` to `results`, which rules take to be discarded. That is
/// NaN where a slope is infinite, and so is each later derivative that is. `after_kink`, a slope of 0 may hide the
/// curvature of something like `square(abs(x))`, so the next derivative is NaN there.
void add_vanished_terms(const Rule& rule, std::span<const Tensor> given, std::span<const Tensor> reach,
                        std::span<Tensor> results, bool after_kink = false);

Singularity singularity_of(const OpCall& call);

}  // namespace tapegrad::detail
