#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers image_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
