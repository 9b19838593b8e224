#pragma once

#include "import/tensorflow/library.hpp"
#include "import/tensorflow/object_graph.hpp"
#include "import/tensorflow/variables.hpp"

namespace tapegrad::importer::tensorflow {

/// Gives each node that `tf.custom_gradient` made the rule that was saved for it. Returns whether every one had a rule.
bool attach_custom_gradients(const Message& graph_def, Library& library, const Graph& outermost,
                             const ObjectGraph& objects, VariableLoader& variables);

}  // namespace tapegrad::importer::tensorflow
