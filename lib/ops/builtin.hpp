// The kinds of op as the library's own ops derive from them. The engine trusts the rules of these to be linear, made of
// ops, and safe to run on any numbers. It checks a user's.
#pragma once

#include <concepts>
#include <type_traits>

#include <tapegrad/ops/op_kinds.hpp>

#include "ops/complex/parts.hpp"
#include "ops/settings.hpp"

namespace tapegrad::builtin {

template <class Op, class Kind>
struct Trusted : Kind {
  static constexpr detail::OpDefinition define() {
    detail::OpDefinition op = Kind::define();
    op.own_rules = true;
    if constexpr (std::is_same_v<Kind, tapegrad::Linear<Op>>) op.on_complex = detail::run_on_each_part;
    if constexpr (std::is_same_v<Kind, tapegrad::Bilinear<Op>>) op.on_complex = detail::run_as_complex_product;
    // No recorder keeps the attributes of a discrete op.
    constexpr bool has_attributes = std::is_empty_v<Op> || !std::is_same_v<Kind, tapegrad::Discrete<Op>>;
    if constexpr (requires { typename Op::Kernel; }) {
      op.run = detail::run_formula<Op>;
    } else if constexpr (has_attributes && requires { &Op::compute; }) {
      op.run = run;
    }
    if constexpr (requires { &Op::settings; }) {
      op.settings = [](const void* attributes, detail::OpSettings& settings) {
        settings.value = static_cast<const Op*>(attributes)->settings();
      };
    }
    if constexpr (requires { requires std::same_as<decltype(&Op::operator==), bool (Op::*)(const Op&) const>; }) {
      op.same_attributes = [](const void* a, const void* b) {
        return *static_cast<const Op*>(a) == *static_cast<const Op*>(b);
      };
    }
    return op;
  }

  /// This lets an op whose attributes are not plain default its own comparison.
  bool operator==(const Trusted& /*other*/) const { return true; }

 private:
  static void run(const void* attributes, std::span<const Tensor> inputs, std::span<Tensor> outputs) {
    if constexpr (std::is_empty_v<Op>) {
      detail::deliver(detail::run_unpacked(Op{}, inputs), outputs);
    } else {
      detail::deliver(detail::run_unpacked(*static_cast<const Op*>(attributes), inputs), outputs);
    }
  }
};

/// An elementwise op that names a `Kernel` is trusted without this.
template <class Op, Keeps... Kept>
using Elementwise = Trusted<Op, tapegrad::Elementwise<Op, Kept...>>;
template <class Op, Keeps Kept = Keeps::all>
using General = Trusted<Op, tapegrad::General<Op, Kept>>;
template <class Op>
using Linear = Trusted<Op, tapegrad::Linear<Op>>;
template <class Op>
using Bilinear = Trusted<Op, tapegrad::Bilinear<Op>>;
template <class Op>
using Discrete = Trusted<Op, tapegrad::Discrete<Op>>;

}  // namespace tapegrad::builtin
