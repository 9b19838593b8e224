#pragma once

#include "import/tensorflow/library.hpp"
#include "import/tensorflow/object_graph.hpp"
#include "import/tensorflow/variables.hpp"

namespace tapegrad::importer::tensorflow {

/// Gives each node that asks for a custom gradient the rule that was saved for it, or else an empty one.
void attach_custom_gradients(const Message& graph_def, Library& library, const Graph& outermost,
                             const ObjectGraph& objects, VariableLoader& variables);

/// The same for a graph that has no saved rules.
void mark_lost_gradients(Library& library);

}  // namespace tapegrad::importer::tensorflow
