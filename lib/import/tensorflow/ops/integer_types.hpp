// TensorFlow's integer arithmetic, for element types that are computed in a dtype other than their own.
#pragma once

#include <cstddef>
#include <utility>

#include <tapegrad/ops/arithmetic.hpp>
#include <tapegrad/ops/bitwise.hpp>
#include <tapegrad/ops/comparison.hpp>
#include <tapegrad/ops/conversion.hpp>
#include <tapegrad/ops/reduction.hpp>

#include "core/fail.hpp"
#include "import/graph/graph.hpp"
#include "import/math/integer_types.hpp"
#include "import/passes/float64.hpp"

namespace tapegrad::importer::tensorflow {

/// The attribute `T`, which nearly every op has.
inline ElementType operand_type(const Node& node) { return type_in_file(node, "T", ElementType::float32); }

/// `wrapping` and `ordering` for the type of the node's operands.
inline Kernel wrapping(const Node& node, Kernel kernel) {
  return importer::wrapping(operand_type(node), std::move(kernel));
}
inline Kernel ordering(const Node& node, std::size_t count, Kernel kernel) {
  return importer::ordering(node.op, operand_type(node), count, std::move(kernel));
}

}  // namespace tapegrad::importer::tensorflow
