#include "import/tensorflow/op_table.hpp"

namespace tapegrad::importer::tensorflow {

Handlers fourier_handlers() { return {}; }

}  // namespace tapegrad::importer::tensorflow
