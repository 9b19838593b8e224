// What the dialect's fusions take from the ops on shapes.
#pragma once

#include "import/graph/kernel.hpp"

namespace tapegrad::importer::tensorflow {

/// `Sum(Reshape(in[0], in[1]), in[2])`, where the shape between may have more axes than a tensor can. The gradient of
/// `Tile` doubles the rank that way.
Results sum_of_reshaped(Inputs in);

}  // namespace tapegrad::importer::tensorflow
