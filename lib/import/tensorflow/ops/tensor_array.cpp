#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers tensor_array_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
