#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers scatter_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
