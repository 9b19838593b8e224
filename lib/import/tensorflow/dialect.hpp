#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <tapegrad/import/model.hpp>

#include "import/graph/dialect.hpp"

namespace tapegrad::importer::tensorflow {

/// TensorFlow's ops, and the user's own.
std::shared_ptr<const Dialect> make_dialect(const std::map<std::string, OpHandler>& user_handlers);

/// The names of the outputs of `op`, if its handler lists them.
std::vector<std::string_view> declared_outputs(std::string_view op);

/// The built-in kernel of `op`, with the attributes of `node`, for an op that is several others in a row.
Kernel kernel_as(std::string_view op, Node node);

}  // namespace tapegrad::importer::tensorflow
