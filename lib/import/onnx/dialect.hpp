#pragma once

#include <map>
#include <memory>
#include <string>

#include <tapegrad/import/model.hpp>

#include "import/graph/dialect.hpp"
#include "import/onnx/op_table.hpp"

namespace tapegrad::importer::onnx {

using UserHandlers = std::map<std::string, OpHandler>;

/// The built-in handler of an op, or null.
const Handler* find_handler(std::string_view op);

/// The user's handler of an op, or null. "com.example.Cube" may also be listed as "Cube".
const OpHandler* find_handler(const UserHandlers& handlers, const std::string& op);

/// The meaning of ONNX's ops, where the user's handlers come first.
std::shared_ptr<const Dialect> make_dialect(const UserHandlers& user_handlers);

}  // namespace tapegrad::importer::onnx
