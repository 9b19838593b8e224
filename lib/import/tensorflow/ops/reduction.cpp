#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers reduction_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
