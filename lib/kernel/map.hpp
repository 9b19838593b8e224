// Elementwise kernels on tensors. Like every launcher in this layer, they record nothing.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/block.hpp"
#include "kernel/small_map.hpp"

namespace tapegrad::kernel {

using Operands = std::span<const Tensor* const>;

/// `map` without its short cut.
Tensor map_planned(std::string_view op, const Function& function, Operands operands, unsigned reusable);

/// Writes the function of valid operands to `output`, which may be strided, and may be one of them.
void map_into(const Tensor& output, const Function& function, Operands operands);

/// The function of the operands, broadcast together. Errors name `op`. If bit i of `reusable` is set, the caller is
/// about to drop operand i, and the result may take over its memory.
template <std::size_t Arity>
Tensor map(std::string_view op, const Function& function, const std::array<const Tensor*, Arity>& operands,
           unsigned reusable = 0) {
  SmallMap<Arity> small;
  return small.accepts(function, operands) ? small.run() : map_planned(op, function, operands, reusable);
}

/// The functor `F` of the operands. Those that are passed as rvalues must not be used again.
template <class F, class... Tensors>
Tensor map(std::string_view op, Tensors&&... operands) {
  static_assert(sizeof...(Tensors) == F::arity);
  unsigned reusable = 0;
  unsigned bit = 1;
  ((reusable |= std::is_same_v<Tensors, Tensor> ? bit : 0, bit *= 2), ...);
  return map<F::arity>(op, function_of<F>, {&operands...}, reusable);
}

/// Adds `part` to `output` in place.
void add_into(const Tensor& output, const Tensor& part);

}  // namespace tapegrad::kernel
