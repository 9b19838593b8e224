#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers random_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
