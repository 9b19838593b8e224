// A file states the shapes of a model's inputs only.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "import/graph/contents.hpp"
#include "import/keras/built_layer.hpp"

namespace tapegrad::importer::keras {

/// Sets the dtypes and shapes of the outputs by running `model` on zeros, with no rows if it can, which takes next to
/// no time. They stay unknown if that fails, would take long, or would run a user's handler.
void find_output_specs(const BuiltLayer& model, std::span<const std::optional<Variable>> weights, DType floating,
                       Signature& signature);

}  // namespace tapegrad::importer::keras
