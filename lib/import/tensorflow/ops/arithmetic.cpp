#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers arithmetic_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
