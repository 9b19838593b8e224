#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers linalg_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
