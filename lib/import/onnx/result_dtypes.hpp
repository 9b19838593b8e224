// The dtypes that ONNX's ops give, for the outputs of a model that declares none.
#pragma once

#include <cstddef>
#include <optional>

#include "import/onnx/draft.hpp"

namespace tapegrad::importer::onnx {

/// The dtype of an output of a built-in op, unless it follows an input whose own is not known.
std::optional<DType> result_dtype(const Node& node, const Wires& inputs, std::size_t output);

}  // namespace tapegrad::importer::onnx
