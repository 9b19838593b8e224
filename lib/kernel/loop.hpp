// The plan of a loop over strided operands of one shape.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <tapegrad/core/tensor.hpp>

#include "core/shapes.hpp"
#include "kernel/functor.hpp"

namespace tapegrad::kernel {

struct Loop {
  struct Operand {
    std::byte* data;
    DType dtype;
    detail::Strides strides;
  };

  /// Starts a plan that writes every element of `output`.
  explicit Loop(const Tensor& output);

  /// Adds an input, which must broadcast to the output's shape.
  void read(const Tensor& input);

  /// Puts the axes in the order of the output's memory, drops those of length 1, and merges those that every operand
  /// walks as one. At least two axes are left.
  void simplify();

  Shape shape;
  std::size_t operand_count = 1;
  std::array<Operand, 1 + max_arity> operands;  // the output comes first, and may be the very memory of an input
};

}  // namespace tapegrad::kernel
