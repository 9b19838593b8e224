// What a graph says of the tensors in it.
#pragma once

#include <optional>
#include <string_view>

#include "import/graph/contents.hpp"

namespace tapegrad::importer::tensorflow {

/// The type of the elements at `edge`, if its op is known and the node's attributes tell.
std::optional<ElementType> type_at(const Graph& graph, Edge edge);

/// An input or an output that has no edge yet.
Terminal terminal_of(std::string_view name, std::string_view tensor_name, std::optional<ElementType> type,
                     PartialShape shape);

}  // namespace tapegrad::importer::tensorflow
