// A model as the neutral graph, with a node for each call of a layer.
#pragma once

#include <optional>
#include <vector>

#include "import/graph/contents.hpp"
#include "import/keras/built_layer.hpp"

namespace tapegrad::importer::keras {

/// All of `Contents` but its path and description. `weights` are by `Weight::index`.
Contents translate(const BuiltLayer& model, const std::vector<std::optional<Variable>>& weights);

}  // namespace tapegrad::importer::keras
