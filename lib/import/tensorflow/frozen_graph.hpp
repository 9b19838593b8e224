#pragma once

#include <string>

#include "import/files/folder.hpp"
#include "import/graph/contents.hpp"

namespace tapegrad::importer::tensorflow {

/// Reads a bare `GraphDef`, whose weights are constants. Messages call it `path`. It runs none of the graph's ops.
Contents read_frozen_graph(const File& file, const std::string& path, const LoadModelOptions& options);

}  // namespace tapegrad::importer::tensorflow
