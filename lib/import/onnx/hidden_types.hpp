// Following through a graph the types that are computed in other dtypes, so that a value does not tell that it is of
// one: the narrow integers, which are int8, int16, uint16, uint32 and uint64, the small types, and a classifier's
// strings. Each is known by its number in `TensorProto.DataType`, and 0 stands for any other.
#pragma once

#include <cstdint>

#include "import/graph/graph.hpp"

namespace tapegrad::importer::onnx {

/// Strings that name classes are held as their places in the list of classes.
inline constexpr std::int64_t class_names = 8;

/// `number`, if it is that of a narrow integer type or a small type.
std::int64_t if_hidden(std::int64_t number);

/// Calls `unsupported` if `node` takes a small type or names of classes, and its op does not know what to do with them.
void check_hidden_inputs(const Node& node);

/// The hidden type of the first output of a built-in op, where those of its inputs are noted in `node`.
std::int64_t hidden_output(const Node& node);

}  // namespace tapegrad::importer::onnx
