// The kinds of op as the library's own ops derive from them. The engine trusts the rules of these to be linear, made of
// ops, and safe to run on any numbers. It checks a user's.
#pragma once

#include <tapegrad/ops/op_kinds.hpp>

namespace tapegrad::builtin {

template <class Kind>
struct Trusted : Kind {
  static constexpr detail::OpDefinition define() {
    detail::OpDefinition op = Kind::define();
    op.own_rules = true;
    return op;
  }
};

/// An elementwise op that names a `Kernel` is trusted without this.
template <class Op, Keeps... Kept>
using Elementwise = Trusted<tapegrad::Elementwise<Op, Kept...>>;
template <class Op, Keeps Kept = Keeps::all>
using General = Trusted<tapegrad::General<Op, Kept>>;
template <class Op>
using Linear = Trusted<tapegrad::Linear<Op>>;
template <class Op>
using Bilinear = Trusted<tapegrad::Bilinear<Op>>;
template <class Op>
using Discrete = Trusted<tapegrad::Discrete<Op>>;

}  // namespace tapegrad::builtin
