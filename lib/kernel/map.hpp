// Elementwise kernels on tensors. Like every launcher in this layer, they record nothing.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/block.hpp"
#include "kernel/flat.hpp"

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
  using detail::Block;
  const auto planned = [&] { return map_planned(op, function, operands, reusable); };

  // The short cut takes small contiguous host operands of one dtype, each of one shape or of rank 0.
  const Block* widest = nullptr;
  std::array<const void*, max_arity> data{};
  unsigned repeated = 0;
  for (std::size_t i = 0; i < Arity; ++i) {
    const Block* block = detail::TensorAccess::block(*operands[i]);
    if (!block || !block->contiguous || !block->device.is_cpu()) return planned();
    if (i > 0 && block->dtype != widest->dtype) return planned();
    if (i == 0 || widest->shape.empty()) {
      widest = block;
    } else if (!block->shape.empty() && block->shape != widest->shape) {
      return planned();
    }
    data[i] = block->data;
    repeated |= (block->shape.empty() ? 1U : 0U) << i;
  }
  const DType dtype = function.form == Form::predicate ? boolean : widest->dtype;
  const std::size_t bytes = static_cast<std::size_t>(widest->size) * item_size(dtype);
  const FlatKernel kernel = flat_kernel(function, widest->dtype);
  if (!kernel || bytes > detail::embedded_bytes || function.form == Form::selection) return planned();

  Block* result =
      detail::new_block(bytes, detail::Storage::embedded, widest->shape, widest->size, dtype, Device::cpu());
  kernel(result->data, data[0], data[1], data[2], result->size, repeated);
  return detail::TensorAccess::adopt(result);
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
