// Ops that do the work of a derivative rule in one kernel. They have no derivatives themselves, so a rule runs one
// only if `may_fuse_rule()`, and otherwise composes the same result from ops that do.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "ops/elementwise.hpp"

namespace tapegrad::detail {

/// The characters of `Op::name` and then "_backward".
template <class Op>
inline constexpr auto backward_name = [] {
  constexpr std::string_view suffix = "_backward";
  std::array<char, Op::name.size() + suffix.size()> name{};
  std::ranges::copy(suffix, std::ranges::copy(Op::name, name.begin()).out);
  return name;
}();

/// The base class of the op `Op` that does the reverse rule of `Forward`.
template <class Op, class Forward>
struct BackwardOf : builtin::Discrete<Op> {
  static constexpr std::string_view name{backward_name<Forward>.data(), backward_name<Forward>.size()};
};

/// The `fused` of an elementwise op: `Formula` of the incoming derivative and the kept values, for the first input.
template <class Forward, class Formula>
struct ElementwiseBackward : BackwardOf<ElementwiseBackward<Forward, Formula>, Forward> {
  using Kernel = Formula;

  Tensor operator()(Tensor incoming, const Tensor& kept) const {
    // In a batched pass, many derivatives meet one value, whose slope is worth computing only once.
    if (Formula::cost >= kernel::Transcendental<1>::cost &&
        whole_batch(incoming).size() > 2 * whole_batch(kept).size()) {
      return chain_multiply(std::move(incoming), elementwise<ElementwiseBackward>(1, kept));
    }
    return elementwise<ElementwiseBackward>(std::move(incoming), kept);
  }
  Tensor operator()(Tensor incoming, By<0>, const auto&... kept) const {
    return elementwise<ElementwiseBackward>(std::move(incoming), kept...);
  }
};

template <class Forward, class Formula>
inline constexpr ElementwiseBackward<Forward, Formula> fused_backward{};

}  // namespace tapegrad::detail
