// The file's type for the operands of a node, where their dtype does not tell it.
#pragma once

#include <cstddef>
#include <utility>

#include "import/math/integer_types.hpp"
#include "import/onnx/op_table.hpp"

namespace tapegrad::importer::onnx {

/// The traits of an op whose result has the type of its first input.
inline constexpr Traits keeps_type{.narrow = Narrow::kept};

/// The type of the first input if it is narrow, or else `ElementType::other`.
inline ElementType narrow_type(const Node& node) { return narrow_input(node, 0).value_or(ElementType::other); }

/// The type of `x`, given what `narrow_type` says of it.
inline ElementType type_of(const Tensor& x, ElementType narrow) {
  return narrow == ElementType::other ? own_type(x.dtype()) : narrow;
}

/// `wrapping` and `ordering` for the type of the node's first input.
inline Kernel wrapping(const Node& node, Kernel kernel) {
  return importer::wrapping(narrow_type(node), std::move(kernel));
}
inline Kernel ordering(const Node& node, std::size_t count, Kernel kernel) {
  return importer::ordering(node.op, narrow_type(node), count, std::move(kernel));
}

/// A handler that hands its input to one function.
template <Tensor (*Function)(Tensor)>
inline constexpr auto unary = [](Inputs in) { return Function(in.take(0)); };

}  // namespace tapegrad::importer::onnx
